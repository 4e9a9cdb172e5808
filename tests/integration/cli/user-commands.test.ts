/** @module-tag slow */
import { readFileSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { USER_COMMAND_NAMES, type UserCommandName } from '../../../src/preload/contract/user-commands'
import { startCoppice } from '../../support/command-line'
import { environmentOf, makeWorld } from '../../support/engine'
import { messageText } from '../../support/model-server'

/** A folder with one earlier session. */
async function afterOneTurn() {
  const world = await makeWorld({ 'lib/a.txt': 'a' })
  const run = (args: string[], input?: string) =>
    startCoppice(['-p', ...args], { cwd: world.root, env: environmentOf(world), input }).finished
  world.model.script({ text: 'The first answer.' })
  await run(['The first question'])
  return { ...world, run }
}

/** For each command: what follows its name, the exit code, and a part of what it prints. */
const EXPECTED: Record<
  UserCommandName,
  [argument: string, code: number, printed: string] | 'asks the model'
> = {
  clear: ['', 2, 'without -c or -r'],
  resume: ['', 2, '--resume ID'],
  rename: ['Payments', 0, '"Payments"'],
  model: ['', 0, 'The session uses'],
  effort: ['low', 0, 'effort is low'],
  plan: ['Add tax', 2, '--permission-mode plan'],
  goal: ['Add tax', 1, '--until COMMAND'],
  btw: ['', 2, 'Give a question'],
  diff: ['', 1, 'Pass --trust'],
  status: ['', 0, 'test-model'],
  config: ['mode', 0, 'Default mode'],
  checks: ['', 1, 'no confirmed checks'],
  permissions: ['', 0, 'sandbox\t'],
  sandbox: ['', 0, 'sandbox\t'],
  'add-dir': ['lib', 0, 'Added'],
  memory: ['', 0, 'memory\ton'],
  init: 'asks the model',
  compact: 'asks the model',
  context: ['', 0, 'System prompt'],
  cost: ['', 0, 'Price unknown'],
  skills: ['', 0, '/coppice-help'],
  agents: ['', 0, 'general-purpose'],
  mcp: ['', 0, 'There are none.'],
  hooks: ['', 0, 'There are none.'],
  plugins: ['', 0, 'There are none.'],
  review: ['', 1, 'Pass --trust'],
  undo: ['', 0, 'nothing to undo'],
  redo: ['', 0, 'nothing to redo'],
  rewind: ['', 2, '/undo'],
  fork: ['', 2, '--fork-session'],
  worktree: ['Add tax', 2, '--worktree NAME'],
  export: ['', 0, 'The first answer.'],
  help: ['', 0, '/export [FILE]'],
  doctor: 'asks the model',
}

test(
  'every built-in command runs or names the next step, and none goes to the model',
  { timeout: 180_000 },
  async () => {
    const { run, model } = await afterOneTurn()
    for (const name of USER_COMMAND_NAMES) {
      const expected = EXPECTED[name]
      if (expected === 'asks the model') continue
      const [argument, code, printed] = expected
      const result = await run(['-c', `/${name} ${argument}`])
      expect(result, name).toMatchObject({
        code,
        [code === 0 ? 'stdout' : 'stderr']: expect.stringContaining(printed),
      })
    }
    expect(model.requests).toHaveLength(1)
  },
)

test('the commands that use the model send their own requests, and a path is a task', async () => {
  const { run, model } = await afterOneTurn()
  const sent = () => model.requests.at(-1)!.messages.map(messageText).join('\n')
  model.script({ text: 'Proposed.' }, { text: 'Looking.' }, { text: 'A summary.' })
  expect((await run(['/init'])).stdout).toBe('Proposed.\n')
  expect(sent()).toContain('AGENTS.md')
  expect((await run(['-c', '/usr/bin/x is broken'])).stdout).toBe('Looking.\n')
  expect(sent()).toContain('/usr/bin/x is broken')
  expect((await run(['-c', '/compact the fox'])).stdout).toContain('Compacted.')
  expect(sent()).not.toContain('/compact')

  model.script({ status: 401 })
  expect(await run(['/doctor'])).toMatchObject({ code: 1, stdout: expect.stringMatching(/failed +Model/) })
  expect(sent()).not.toContain('/doctor')
})

test('/export writes a new file and never replaces one', async () => {
  const { run, root } = await afterOneTurn()
  expect((await run(['-c', '/export "对话 1.md"'])).code).toBe(0)
  expect(readFileSync(path.join(root, '对话 1.md'), 'utf8')).toContain('The first answer.')
  expect(await run(['-c', '/export lib/a.txt'])).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('a new file'),
  })
  expect(readFileSync(path.join(root, 'lib/a.txt'), 'utf8')).toBe('a')
})

test('an alias, capitals or a pipe do not turn a command into a task', async () => {
  const { run, model } = await afterOneTurn()
  expect((await run(['/Plugin'])).stdout).toBe('There are none.\n')
  expect(await run(['-c', '/undo 2'])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining('takes nothing'),
  })
  expect(await run(['/export'])).toMatchObject({ code: 2, stderr: expect.stringContaining('--continue') })
  expect((await run(['-c'], '/export\r\n')).stdout).toContain('The first answer.')
  expect(model.requests).toHaveLength(1)
})

test('a sentence that starts like a command is a task, and a failed /compact names the next step', async () => {
  const { run, model } = await afterOneTurn()
  model.script({ text: 'Gladly.' }, { status: 401 })
  expect(await run(['-c', '/help me add tax'])).toMatchObject({ code: 0, stdout: 'Gladly.\n' })
  expect(await run(['-c', '/compact'])).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/No summary was made.*\nCorrect OPENAI_API_KEY/s),
  })
})
