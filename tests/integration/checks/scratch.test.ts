import { execFileSync } from 'node:child_process'
import fs from 'node:fs'
import { createServer, type Server } from 'node:http'
import type { AddressInfo } from 'node:net'
import path from 'node:path'
import { describe, expect, onTestFinished, test } from 'vitest'
import { environmentOf, makeWorld, until, type World } from '../../support/engine'
import { commitAll, git } from '../../support/repository'
import { hasBubblewrap } from '../../support/sandbox'
import { writeFiles } from '../../support/scratch'
import { startScratchRuns } from '../../support/scratch-runs'
import { settingsFile } from '../../support/steps'

const isWindows = process.platform === 'win32'
const many = (folder: string) =>
  Object.fromEntries([...Array(25).keys()].map((n) => [`${folder}/${n}.js`, '']))
const replace = (world: World, name: string, text: string | null) => ({
  files: { overlay: new Map([[path.join(world.root, name), text === null ? null : Buffer.from(text)]]) },
})
const gitOf = (world: World) => ({ folder: world.root, environment: async () => environmentOf(world) })
const listCopies = ({ home }: World) =>
  fs.readdirSync(path.join(home, '.costrict/coppice/sandbox')).filter((name) => name.includes('copy'))

function readAll(folder: string): Record<string, string> {
  const files = (fs.readdirSync(folder, { recursive: true }) as string[]).map((name) =>
    path.join(folder, name),
  )
  const plain = files.filter((file) => fs.lstatSync(file).isFile())
  return Object.fromEntries(plain.map((file) => [file, fs.readFileSync(file, 'latin1')]))
}

async function listen(server: Server): Promise<number> {
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve))
  onTestFinished(() => void server.close())
  return (server.address() as AddressInfo).port
}

describe.skipIf(isWindows).each([true, false])('with the sandbox on: %s', (enabled) => {
  async function start(files: Record<string, string>, prepare?: (root: string) => void) {
    const world = await makeWorld(files)
    writeFiles(world.home, settingsFile({ sandbox: { enabled } }))
    prepare?.(world.root)
    return { world, root: world.root, ...(await startScratchRuns(world)) }
  }

  test('a check that wrecks its copy leaves the files and the repository alone', async () => {
    const files = {
      '.gitignore': 'node_modules\n.env\n',
      '.env': 'A=1',
      '源/a.txt': 'one',
      ...many('node_modules/big'),
    }
    const { world, root, check } = await start(files, commitAll)
    fs.writeFileSync(path.join(root, '源/a.txt'), 'two')
    const before = readAll(root)
    const result = await check(
      `set -e; cat .env 源/a.txt; git log --format=%s; git status --short -z; echo x >> "${root}/源/a.txt"
      git -c user.name=T -c user.email=t@example.com commit -qam More; git branch other
      mkdir node_modules/.vite-temp; echo x > node_modules/big/1.js; rm -rf 源`,
    )
    expect(result).toMatchObject({ outcome: 'passed', output: 'A=1twoStart\n M 源/a.txt' })
    expect(readAll(root)).toEqual(before)
    expect(listCopies(world)).toEqual([])
  })

  test('workspace links, launch scripts and editable installs lead into the copy', async () => {
    const files = { 'packages/lib/value': 'present', '.venv/pyvenv.cfg': '', ...many('.venv/lib') }
    const { world, check } = await start(
      { ...files, ...many('node_modules/.pnpm/big/node_modules') },
      (root) => {
        writeFiles(root, {
          '.venv/lib/lib.pth': `${root}/packages/lib`,
          '.venv/bin/tool': `cat ${root}/packages/lib/value`,
        })
        fs.symlinkSync(path.join(root, 'packages/lib'), path.join(root, 'node_modules/absolute'))
        fs.symlinkSync('../../../../packages/lib', path.join(root, 'node_modules/.pnpm/big/node_modules/lib'))
      },
    )
    const command =
      'cat node_modules/absolute/value node_modules/.pnpm/big/node_modules/lib/value "$(cat .venv/lib/lib.pth)/value"; sh .venv/bin/tool'
    expect(await check(command, replace(world, 'packages/lib/value', 'old '))).toMatchObject({
      outcome: 'passed',
      output: 'old old old old ',
    })
  })

  test('a tree is checked out with its filters, modes, links and submodules', async () => {
    const files = {
      '.gitattributes': '*.bat eol=crlf\n',
      'app/a.bat': 'x\n',
      'app/run.sh': 'cat link ../inner/b',
      'inner/b': 'old',
    }
    const outer = await makeWorld(files)
    const top = outer.root
    fs.chmodSync(path.join(top, 'app/run.sh'), 0o755)
    fs.symlinkSync('a.bat', path.join(top, 'app/link'))
    commitAll(path.join(top, 'inner'))
    commitAll(top)
    const id = git(top, 'rev-parse', 'HEAD').trim()
    writeFiles(top, { 'app/run.sh': 'exit 1', 'app/new': '', 'inner/b': 'new' })
    commitAll(path.join(top, 'inner'))
    const world = { ...outer, root: path.join(top, 'app') }
    writeFiles(world.home, settingsFile({ sandbox: { enabled } }))
    const { check } = await startScratchRuns(world)
    const before = readAll(top)
    const result = await check('./run.sh; ls new 2>/dev/null; git status --short', {
      files: { tree: { git: gitOf(world), id } },
    })
    expect(result).toMatchObject({ outcome: 'passed', output: 'x\nold' })
    expect((await check('wc -c < a.bat', { files: { tree: { git: gitOf(world), id } } })).output.trim()).toBe(
      '3',
    )
    expect(readAll(top)).toEqual(before)
  })
})

describe.skipIf(isWindows)('results', () => {
  test('are remembered by content, command and dependencies', async () => {
    const world = await makeWorld({ a: 'one', 'node_modules/dep/index.js': '1' })
    const { check } = await startScratchRuns(world)
    const output = async (request = {}) => (await check('cat a; echo $RANDOM$RANDOM', request)).output
    const first = await output()
    writeFiles(world.root, { a: 'two' })
    expect(await output()).toMatch(/^two/)
    expect(await output(replace(world, 'a', 'one'))).toBe(first)
    writeFiles(world.root, { a: 'one', 'node_modules/dep/index.js': '22' })
    expect(await output()).not.toBe(first)
  })

  test('differ for files that differ only by an empty folder', async () => {
    const world = await makeWorld({ a: '' })
    const { check } = await startScratchRuns(world)
    const overlay = new Map([[path.join(world.root, 'uploads'), { kind: 'folder', mode: 0o755 } as const]])
    expect((await check('test -d uploads')).outcome).toBe('failed')
    expect((await check('test -d uploads', { files: { overlay } })).outcome).toBe('passed')
  })

  test('tell a failure from a flaky check and a missing program', async () => {
    const { scratchRuns } = await startScratchRuns(await makeWorld({ a: '' }))
    const commands = ['echo no; exit 3', 'test -e seen || { touch seen; exit 1; }', 'no-such-program']
    const results = await scratchRuns.run({ files: {}, commands, signal: new AbortController().signal })
    expect(results.map(({ outcome }) => outcome)).toEqual(['failed', 'flaky', 'unchecked'])
    expect(results[0]).toMatchObject({ exitCode: 3, output: 'no\n' })
  })

  test('are unchecked after a stop or the time limit, and only two runs go at once', async () => {
    const world = await makeWorld({ a: '' })
    const { check } = await startScratchRuns(world)
    const stopping = new AbortController()
    const started = new Set<string>()
    const request = { signal: stopping.signal, onOutput: (command: string) => void started.add(command) }
    const runs = [1, 2, 3].map((n) => check(`echo ${n}; sleep 100`, request))
    await until(() => started.size === 2)
    expect(listCopies(world)).toHaveLength(2)
    stopping.abort()
    for (const result of await Promise.all(runs))
      expect(result.output).toBe('Could not be checked: it was stopped.')
    writeFiles(world.home, settingsFile({ env: { BASH_MAX_TIMEOUT_MS: '50' } }))
    expect((await check('sleep 100')).output).toContain('did not end within')
    expect(listCopies(world)).toEqual([])
  })

  test('are those of the check, also in a pipe', async () => {
    const { check } = await startScratchRuns(await makeWorld({ 'check.sh': 'exit 4' }))
    expect(await check('sh check.sh 2>&1 | tail -3')).toMatchObject({ outcome: 'failed', exitCode: 4 })
  })

  test('are unchecked for a project that is too large', async () => {
    const world = await makeWorld({ huge: '' })
    fs.truncateSync(path.join(world.root, 'huge'), 5 * 2 ** 30)
    const { check } = await startScratchRuns(world)
    expect((await check('true')).output).toContain('more than 200,000 files or 4 GB')
  })

  test('never rest on stale build output', async () => {
    const world = await makeWorld({ '.gitignore': 'dist\n', source: 'good', 'dist/out': 'good' })
    const { check } = await startScratchRuns(world)
    const broken = replace(world, 'source', 'bad')
    expect(await check('grep good dist/out', broken)).toMatchObject({
      outcome: 'unchecked',
      output: expect.stringContaining('needs build output (dist)'),
    })
    expect((await check('mkdir -p dist; cp source dist/out; grep good dist/out', broken)).outcome).toBe(
      'failed',
    )
  })

  test('are unchecked for files that ask for other dependencies, or whose version has expired', async () => {
    const world = await makeWorld({ 'yarn.lock': 'a 1\nb 1\n', 'node_modules/a/index.js': '' })
    const { check } = await startScratchRuns(world)
    expect((await check('true', replace(world, 'yarn.lock', 'a 1\n'))).outcome).toBe('passed')
    expect((await check('true', replace(world, 'yarn.lock', 'a 2\n'))).output).toContain(
      'yarn.lock asks for other',
    )
    const overlay = new Map([
      [path.join(world.root, 'a'), { kind: 'file', hash: '0'.repeat(64), mode: 0o644 } as const],
    ])
    expect((await check('true', { files: { overlay } })).output).toContain('no longer stored')
  })

  test('a recorded file is not written through a link', async () => {
    const world = await makeWorld({ 'real/a': 'mine' })
    fs.symlinkSync(path.join(world.root, 'real'), path.join(world.root, 'link'))
    const { check } = await startScratchRuns(world)
    expect((await check('cat link/a real/a', replace(world, 'link/a', 'old '))).output).toBe('old mine')
    await check('true', replace(world, 'link/a', null))
    expect(fs.readFileSync(path.join(world.root, 'real/a'), 'utf8')).toBe('mine')
  })

  test('the copy of a dead process is removed, and that of a live one stays', async () => {
    const world = await makeWorld({ a: '' })
    const live = await startScratchRuns(world)
    const stopping = new AbortController()
    let hasStarted = false
    const running = live.check('echo x; sleep 100', {
      signal: stopping.signal,
      onOutput: () => (hasStarted = true),
    })
    await until(() => hasStarted)
    const [own] = listCopies(world)
    const left = path.join(world.home, 'coppice-copy-left')
    const owner = { pid: Number(execFileSync('sh', ['-c', 'echo $$'])), started: '0' }
    writeFiles(world.home, {
      'coppice-copy-left/a': '',
      '.costrict/coppice/sandbox/coppice-copy-left.json': JSON.stringify({ version: 1, owner, folder: left }),
    })
    await (await startScratchRuns(world)).check('true')
    await until(() => !fs.existsSync(left) && listCopies(world).length === 1)
    expect(listCopies(world)).toEqual([own])
    stopping.abort()
    await running
  })
})

describe.skipIf(!hasBubblewrap)('in bubblewrap', () => {
  test('deny rules hold for commands and for files, also among mounted dependencies', async () => {
    const deny = ['Bash(npm publish*)', 'Read(**/*.pem)', 'Read(node_modules/big/b.pem)']
    const keys = { 'a.pem': 'SECRET', 'node_modules/big/b.pem': 'SECRET', 'node_modules/ca/ca.pem': '' }
    const world = await makeWorld({
      ...settingsFile({ permissions: { deny } }),
      ...keys,
      ...many('node_modules/big'),
    })
    const { check } = await startScratchRuns(world)
    expect((await check('npm publish')).output).toContain('denies this command: Bash(npm publish*)')
    const reading = replace(
      world,
      'read.sh',
      'cat a.pem node_modules/big/b.pem; ls node_modules/big/1.js node_modules/ca/ca.pem',
    )
    const result = await check('sh read.sh', reading)
    expect(result.outcome).toBe('passed')
    expect(result.output).not.toContain('SECRET')
  })

  test('a rule for a link keeps its target out of the copy', async () => {
    const world = await makeWorld({
      ...settingsFile({ permissions: { deny: ['Read(./prod.env)', 'Read(./keys/**)'] } }),
      'config/prod': 'SECRET',
      'config/private/key': 'SECRET',
      'config/open': 'open',
      'read.sh': 'cat config/* config/private/* 2>/dev/null; true',
    })
    fs.symlinkSync('config/prod', path.join(world.root, 'prod.env'))
    fs.symlinkSync('config/private', path.join(world.root, 'keys'))
    expect((await (await startScratchRuns(world)).check('sh read.sh')).output).toBe('open')
  })

  test("a check leaves the sandbox only if it is excluded, and then without the agent's variables", async () => {
    const world = await makeWorld({ 'check.sh': 'echo "[$SET_BY_AGENT]"' })
    writeFiles(world.home, settingsFile({ sandbox: { excludedCommands: ['sh check.sh'] } }))
    const { check } = await startScratchRuns(world)
    const outside = path.join(world.home, 'outside')
    await check(`touch ${outside}; false && docker compose run tests`)
    expect(fs.existsSync(outside)).toBe(false)
    const carried = { variables: new Map([['SET_BY_AGENT', 'x']]), functions: new Map(), locals: new Map() }
    expect((await check('sh check.sh', { carried })).output).toBe('[]\n')
  })

  test("a check gets its port although the machine's is taken", async () => {
    const port = await listen(createServer())
    const { check } = await startScratchRuns(await makeWorld({ a: '' }))
    const script = `require('net').createServer().listen(${port}, '127.0.0.1', () => process.exit())`
    expect((await check(`node -e "${script}"`)).outcome).toBe('passed')
  })

  test("a check that calls the project's running server is unchecked", async () => {
    const port = await listen(createServer((_, response) => response.end()))
    const world = await makeWorld({ a: '' })
    const { check, engine } = await startScratchRuns(world)
    engine.projects.get(world.root).servers.add({ ports: async () => [port] })
    const result = await check(`echo > /dev/tcp/127.0.0.1/${port}`)
    expect(result.output).toContain(`it uses the server on port ${port}`)
  })
})
