// A scripted coding task on the real engine, and what a provider with a prompt cache would bill for its input.
import { expect } from 'vitest'
import type { ProtocolName } from '#contract/model-options'
import { startEngineWithBrowser } from '../support/browser-client'
import { KEY, type World } from '../support/engine'
import { scratchFolder } from '../support/folder'
import { call, type ChatRequest, type ScriptedCall, type Step } from '../support/model-server'
import type { Bill } from '../support/prompt-cache'
import { strictServer } from '../support/remote-model'
import { commitAll } from '../support/repository'

export interface Route {
  protocol: ProtocolName
  model: string
}

export const ROUTES: Route[] = [
  { protocol: 'messages', model: 'claude-sonnet-4-6' },
  { protocol: 'responses', model: 'gpt-5.2' },
  { protocol: 'chat', model: 'deepseek-chat' },
  { protocol: 'chat', model: 'anthropic/claude-sonnet-4.6' },
]

/** In input prices. Only Claude charges extra for a write. */
const READ_RATE = 0.1
const writeRate = (model: string) => (model.includes('claude') ? 1.25 : 1)

const FILES_PER_TURN = 3
const source = (number: number) =>
  Array.from(
    { length: 40 },
    (_, line) => `export const price${line} = (items) => Math.round(items.length * ${number}.${line})\n`,
  ).join('')
const CHECK = 'for case in $(seq 30); do echo "ok $case - the total is rounded once, after tax"; done\n'

type Move = (request: ChatRequest) => Step

function work(text: string, ...calls: ScriptedCall[]): Move {
  return () => ({ reasoning: `${text} That should show whether the rounding comes too early.`, text, calls })
}

/** With the edit tool that the model was given. */
function edit(file_path: string, number: number, line: number): Move {
  const old_string = source(number).split('\n')[line]!
  const new_string = old_string.replace('Math.round', 'roundCents')
  const input = `*** Begin Patch\n*** Update File: ${file_path}\n@@\n-${old_string}\n+${new_string}\n*** End Patch`
  return (request) => {
    const hasEdit = request.tools?.some((tool) => tool.function.name === 'Edit')
    const change = hasEdit
      ? call('Edit', { file_path, old_string, new_string })
      : call('apply_patch', { input })
    return work('I will round in cents here.', change)(request)
  }
}

/** Twenty steps. */
function scriptTurn(turn: number): Move[] {
  const numbers = Array.from({ length: FILES_PER_TURN }, (_, at) => turn * FILES_PER_TURN + at)
  const file = (number: number) => `src/cart${number}.js`
  const todos = (status: string) => call('TodoWrite', { todos: [{ content: `Fix part ${turn}`, status }] })
  const check = work('Now the tests.', call('Bash', { command: 'sh check.sh' }))
  const edits = [{ old_string: 'price30 =', new_string: 'cents30 =' }]
  return [
    work('I will plan this first.', todos('in_progress')),
    work(
      'Where is it rounded?',
      call('Glob', { pattern: 'src/*.js' }),
      call('Grep', { pattern: 'price7 =' }),
    ),
    // Twelve calls and their results are more blocks than Claude's cache looks back over.
    work(
      'I will look at each use.',
      ...Array.from({ length: 12 }, (_, at) =>
        call('Read', { file_path: file(numbers[0]!), offset: at * 3 + 1, limit: 3 }),
      ),
    ),
    ...numbers.flatMap((number) => [
      work('I will read the file.', call('Read', { file_path: file(number) })),
      edit(file(number), number, 3),
      edit(file(number), number, 20),
      check,
    ]),
    work('There is a tool for this.', call('ToolSearch', { query: 'select:MultiEdit' })),
    work(
      'One rename is left.',
      call('CallTool', { name: 'MultiEdit', input: { file_path: file(numbers[0]!), edits } }),
    ),
    work('What changed?', call('Bash', { command: 'git diff --stat' })),
    work('That part is done.', todos('completed')),
    () => ({ text: `Part ${turn} now rounds once, after tax. The tests pass.` }),
  ]
}

/** The parallel reads, a read, an edit, the deferred tool and the answer. */
const SHORT_TURN = [2, 3, 4, 15, 16, 19]

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0)

function weigh(bills: Bill[], rate: number) {
  const billed = sum(
    bills.map(({ input, cached, written }) => input - cached - written + cached * READ_RATE + written * rate),
  )
  const least = sum(
    bills.map(({ input }, at) => {
      const earlier = bills[at - 1]?.input ?? 0
      return earlier * READ_RATE + (input - earlier) * rate
    }),
  )
  return { sent: sum(bills.map(({ input }) => input)), billed, least, ratio: billed / least }
}

/** Plays twenty steps a turn, or six. Coppice is restarted before the last turn. */
export async function playTask({ protocol, model: id }: Route, turns: number, isShort = false) {
  const files = Array.from({ length: turns * FILES_PER_TURN }, (_, at) => [`src/cart${at}.js`, source(at)])
  const root = scratchFolder({ ...Object.fromEntries(files), 'check.sh': CHECK })
  commitAll(root)
  const model = await strictServer({ key: KEY, cache: true, models: [id] })
  const world: World = { home: scratchFolder(), root, model, variables: { OPENAI_MODEL: id } }
  const start = () => startEngineWithBrowser(world, { permissionMode: 'acceptEdits', allowedTools: ['Bash'] })
  let app = await start()
  const options = { protocol, overrides: { [id]: { contextWindow: 200_000 } } }
  await app.commands['model.save']({ baseUrl: model.url, model: id, options })
  let session = await app.open()

  for (let turn = 0; turn < turns; turn++) {
    if (turn > 0 && turn === turns - 1) {
      await app.engine.close()
      app = await start()
      session = await app.open(session.at.sessionId)
    }
    model.script(...scriptTurn(turn).filter((_, at) => !isShort || SHORT_TURN.includes(at)))
    expect(await session.run(`Totals are a cent off in part ${turn}. Fix that.`)).toMatchObject({
      outcome: 'done',
    })
    expect(session.results().filter(({ status }) => status !== 'ok')).toEqual([])
  }

  const { bills, requests } = model
  expect(bills).toHaveLength(turns * (isShort ? SHORT_TURN.length : 20))
  // The least possible bill takes each request to extend the one before.
  expect(bills.map(({ input }) => input)).toEqual(bills.map(({ input }) => input).toSorted((a, b) => a - b))
  const [first] = requests
  expect(first!.path).toContain(protocol)
  const view = await app.commands['cost.view'](session.at)
  return {
    ...weigh(bills, writeRate(id)),
    firstBytes: Number(first!.headers['content-length']),
    bills,
    counted: view.session.total,
  }
}
