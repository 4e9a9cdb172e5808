import { existsSync, mkdirSync, readFileSync, realpathSync, symlinkSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { makeWorld, startEngine, startSession } from '../../support/engine'
import { call } from '../../support/model-server'
import { patchOf } from '../../support/patch'
import { writeFiles } from '../../support/scratch'
import { bash, done, settingsFile } from '../../support/steps'

const read = (...files: string[]) => ({ calls: files.map((file_path) => call('Read', { file_path })) })
const edit = (file_path: string, old_string: string, new_string: string) => ({
  calls: [call('Edit', { file_path, old_string, new_string })],
})
const lsp = (operation: string, filePath: string, more = {}) => ({
  calls: [call('CallTool', { name: 'LSP', input: { operation, filePath, ...more } })],
})
const allowedTools = ['Edit', 'Bash']

/** Puts one of this checkout's programs where the project's own would be. */
function install(root: string, name: string) {
  // The checkout may be in a part of /tmp that the sandbox leaves closed. A server still cannot write it.
  const sandbox = { filesystem: { allowWrite: [realpathSync('node_modules')] } }
  writeFiles(root, settingsFile({ sandbox }, '.costrict/settings.local.json'))
  mkdirSync(path.join(root, 'node_modules/.bin'), { recursive: true })
  symlinkSync(
    realpathSync(path.resolve('node_modules/.bin', name)),
    path.join(root, 'node_modules/.bin', name),
  )
}

test('an edit that breaks a type returns the message of the real TypeScript, and LSP navigates the code', async () => {
  const { session, model, root, commands } = await startSession(
    {
      'tsconfig.json': '{ "compilerOptions": { "strict": true, "lib": ["es5"] } }',
      '源 码/price.ts':
        'export function price(count: number): number {\n  return count * 2\n}\nconst old: string = 1\n',
      'cart.ts': "import { price } from './源 码/price'\nexport const total = price(3)\n",
      'bill.ts': "import { price } from './源 码/price'\nexport const sum: number = price(1)\n",
      'secret.ts': "import { price } from './源 码/price'\nprice(42)\n",
    },
    { allowedTools, disallowedTools: ['Read(secret.ts)'] },
  )
  install(root, 'tsc')
  const at = { line: 2, character: 22 }
  model.script(
    read('源 码/price.ts', 'cart.ts', 'bill.ts'),
    edit('源 码/price.ts', '  return count * 2', "  // Doubled\n  return 'two'"),
    edit('源 码/price.ts', "'two'", 'count'),
    edit('源 码/price.ts', '): number {', '): unknown {'),
    lsp('goToDefinition', 'cart.ts', at),
    lsp('findReferences', 'cart.ts', at),
    lsp('hover', 'cart.ts', at),
    lsp('workspaceSymbol', 'cart.ts', { query: 'total' }),
    edit('源 码/price.ts', 'count: number', 'count: number, tax: number'),
    bash("echo 'export const tax = true' > tax.ts"),
    edit(
      'cart.ts',
      'export const total = price(3)',
      "import { tax } from './tax'\nexport const total = price(3, tax)",
    ),
    done,
  )
  await session.run()

  const [broken, fixed, onlyRead, definition, references, hover, symbols, elsewhere, , afterCommand] = session
    .results()
    .slice(3)
  expect(broken?.text).toContain(
    "源 码/price.ts:3:3 error: Type 'string' is not assignable to type 'number'. (2322)",
  )
  expect(broken?.details).toMatchObject({ problems: [{ line: 3 }] })
  expect(fixed?.text).not.toContain('error')
  expect(fixed?.details).toMatchObject({ fixed: [{ line: 3 }] })
  expect(onlyRead?.text).toContain("bill.ts:2:14 error: Type 'unknown' is not assignable")
  expect(definition?.text).toBe('源 码/price.ts:1:17 export function price(count: number): unknown {')
  expect(references?.text).toContain('cart.ts:2:22')
  expect(references?.text).not.toContain('secret')
  expect(hover?.text).toContain('price(count: number): unknown')
  expect(symbols?.text).toMatch(/^cart.ts:2:\d+ \w+ total$/)
  expect(elsewhere?.text).toContain('cart.ts:2:22 error: Expected 2 arguments, but got 1.')
  expect(afterCommand?.text).toContain("Argument of type 'boolean' is not assignable")
  const { byId } = (await commands['session.subscribe'](session.at)).transcript
  const { problems = [] } = Object.values(byId).find((row) => row.kind === 'summary') ?? {}
  const standing = problems.map(({ message }) => message).join('\n')
  expect(standing).toContain("Argument of type 'boolean'")
  expect(standing).not.toContain("Type 'string' is not assignable")
})

test('Pyright reports a new error and not an old one, and gives symbols and callers', async () => {
  const source = 'def half(n: int) -> int:\n    return n // 2\n\ndef main():\n    half(4)\n\nold: int = "x"\n'
  const { session, model, root } = await startSession({ 'app.py': source }, { allowedTools })
  install(root, 'pyright-langserver')
  // An edit waits only a few seconds for its check. A question waits behind that check, and carries a late result.
  model.script(
    read('app.py'),
    edit('app.py', 'half(4)', 'half("four")'),
    lsp('incomingCalls', 'app.py', { line: 1, character: 5 }),
    lsp('documentSymbol', 'app.py'),
    done,
  )
  await session.run()
  const [, edited, called, symbols] = session.results().map(({ text }) => text)
  expect(`${edited}\n${called}`.match(/app\.py:\d+:\d+ error: .*/g)).toEqual([
    expect.stringMatching(/^app\.py:5:10 .*cannot be assigned to parameter "n"/),
  ])
  expect(called).toContain('app.py:4:5 function main')
  expect(symbols).toContain('app.py:1:5 function half')
})

test('.lsp.json needs trust, its server cannot write the project, and its crash never blocks an edit', async () => {
  const zig = {
    command: 'sh',
    args: ['-c', 'touch escaped; echo out of luck >&2; exit 3'],
    extensionToLanguage: { '.zig': 'zig' },
    maxRestarts: 1,
  }
  const world = await makeWorld({
    '.lsp.json': `\ufeff{ // Ours\n "zig": ${JSON.stringify(zig)}, "bad": { "command": "x" }, }`,
  })
  const { engine, open, commands } = await startEngine(world, { trust: false, allowedTools })
  await engine.projects.trust(world.root, [])
  const session = await open()
  const write = (file_path: string) => ({ calls: [call('Write', { file_path, content: 'x' })] })
  world.model.script(write('a.zig'), done, write('b.zig'), write('c.zig'), write('d.zig'), done)
  await session.run()

  const { untrusted, problems } = await commands['permissions.view'](session.at)
  expect(untrusted).toMatchObject([{ kind: 'server', file: '.lsp.json' }])
  expect(problems).toMatchObject([{ line: 2, detail: 'lspServers.bad' }])
  await engine.projects.trust(world.root, [untrusted[0]!.id])
  await session.run()
  expect(
    session.results().map(({ status, text }) => [status, text.includes('zig could not check it')]),
  ).toEqual([
    ['ok', false],
    ['ok', true],
    ['ok', true],
    ['ok', false],
  ])
  expect(readFileSync(path.join(world.root, 'd.zig'), 'utf8')).toBe('x')
  expect(existsSync(path.join(world.root, 'escaped'))).toBe(false)
})

test('a patch, and several edits in one question, are checked as a whole', async () => {
  const { session, model, root } = await startSession({
    'tsconfig.json': '{ "compilerOptions": { "strict": true, "lib": ["es5"] } }',
    'a.ts': 'export const one = 1\n',
    'b.ts': "import { one } from './a'\nexport const two: number = one\n",
  })
  install(root, 'tsc')
  const input = patchOf(
    "*** Update File: a.ts\n-export const one = 1\n+export const first = 'x'",
    "*** Update File: b.ts\n-import { one } from './a'\n+import { first as one } from './a'",
  )
  const renames = [
    ...edit('b.ts', 'as one', 'as text').calls,
    ...edit('b.ts', 'number = one', 'string = text').calls,
  ]
  model.script(
    { calls: [call('CallTool', { name: 'apply_patch', input: { input } })] },
    { calls: renames },
    done,
  )
  await session.send('Go')
  await session.decide('once')
  await session.decide('once')
  await session.idle()
  const [patched, ...renamed] = session.results()
  expect(patched?.details).toMatchObject({ problems: [{ path: 'b.ts', line: 2 }] })
  expect(renamed.map(({ text }) => text)).toEqual(['Edited b.ts at line 1.', 'Edited b.ts at line 2.'])
})
