import { describe, expect, test } from 'vitest'
import { startCoppice } from '../../support/command-line'
import { environmentOf, makeWorld, startSession } from '../../support/engine'
import { call, type ChatRequest, messageText, type Step } from '../../support/model-server'
import { chunk, connectedModel, failureFrom, fragment } from '../../support/remote-model'
import { bash, done } from '../../support/steps'

const EVERYTHING = { permissionMode: 'bypassPermissions' } as const
const FILES = Object.fromEntries('abcde'.split('').map((name) => [name, `${name}0\n`]))
const read = (file_path: string): Step => ({ calls: [call('Read', { file_path })] })
const times = <Item>(count: number, items: Item[]): Item[] => Array<Item[]>(count).fill(items).flat()
const lastWords = (request: ChatRequest) => messageText(request.messages.at(-1)!)
const isWarning = (request: ChatRequest) => lastWords(request).includes('You are repeating')

describe('empty replies', () => {
  test('are asked for again, and counted only in a row', async () => {
    const { model, session } = await startSession(FILES)
    model.script(read('a'), {}, { reasoning: 'Hm.' }, { text: ' \n' }, read('b'), {}, done)
    expect((await session.run()).outcome).toBe('done')
    expect(lastWords(model.requests[3]!)).toContain('held only reasoning')
    expect(session.entries('assistant').at(-1)?.text).toBe('Done.')
  })

  test('end -p with a failure that says why', async () => {
    const world = await makeWorld(FILES)
    world.model.script(read('a'), ...times(4, [{ reasoning: 'Hm.', finish: 'length' }]))
    const run = startCoppice(['-p', 'Go', '--trust'], { cwd: world.root, env: environmentOf(world) })
    const stderr = expect.stringMatching(/gave no answer.*output limit/)
    expect(await run.finished).toEqual({ code: 1, stdout: '', stderr })
  })
})

describe('cycles', () => {
  test.each(['a', 'ab', 'abcde'])('reading %s over and over is warned of, then paused', async (names) => {
    const { model, session } = await startSession(FILES)
    model.script(...times(6, names.split('').map(read)))
    expect((await session.run()).outcome).toBe('repeating')
    expect(model.requests.findIndex(isWarning)).toBe(names.length * 2 + 1)
    expect(model.requests).toHaveLength(names.length * 4 + 1)
  })

  test('a model that heeds the warning goes on, and is warned afresh later', async () => {
    const { model, session } = await startSession(FILES)
    model.script(...times(4, [read('a')]), read('b'), ...times(3, [read('a')]), done)
    expect((await session.run()).outcome).toBe('done')
    expect(model.requests.filter(isWarning)).toHaveLength(2)
  })

  test('many equal calls in one reply are no cycle', async () => {
    const { model, session } = await startSession(FILES)
    model.script({ calls: times(8, [call('Read', { file_path: 'a' })]) }, done)
    expect((await session.run()).outcome).toBe('done')
  })

  test('new edits between runs of a test that keeps failing are progress', async () => {
    const { model, session } = await startSession(FILES, EVERYTHING)
    const edit = (from: number) => ({
      calls: [call('Edit', { file_path: 'a', old_string: `a${from}`, new_string: `a${from + 1}` })],
    })
    model.script(read('a'), ...[0, 1, 2, 3, 4].flatMap((from) => [edit(from), bash('grep a9 a')]), done)
    expect((await session.run()).outcome).toBe('done')
    expect(model.requests.some(isWarning)).toBe(false)
  })

  test('waiting on a silent job is no cycle, but asking after a stopped one is', async () => {
    const { model, session } = await startSession({}, EVERYTHING)
    const onJob = (name: string, more = {}) => ({
      calls: [call('CallTool', { name, input: { task_id: session.state().jobs[0]!.id, ...more } })],
    })
    const waits = times(6, [() => onJob('TaskOutput', { block: true, timeout: 10 })])
    model.script(bash('sleep 600', { run_in_background: true }), ...waits, () => onJob('TaskStop'), ...waits)
    expect((await session.run()).outcome).toBe('repeating')
    expect(model.requests.findIndex(isWarning)).toBe(11)
  })
})

describe('a reply that never ends', () => {
  const words = 'again '.repeat(10_000)
  const argumentsEvent = { type: 'response.function_call_arguments.delta', output_index: 0, delta: words }

  test.each([
    ['text', 'chat', chunk({ content: words }), '1,000,000 characters'],
    ['reasoning', 'chat', chunk({ reasoning_content: words }), '1,000,000 characters'],
    ['arguments', 'chat', fragment({ index: 0 }, undefined, words), '1,000,000 characters'],
    ['arguments', 'responses', argumentsEvent, '1,000,000 characters'],
    ['comments', 'chat', Buffer.from(`: ${words}\n\n`), '64 megabytes'],
  ] as const)('is cut in its %s under %s, and not asked for again', async (_, protocol, piece, limit) => {
    const { server, ask } = await connectedModel({ protocol })
    server.script({ chunks: times(piece instanceof Buffer ? 1100 : 20, [piece]), hang: true })
    expect(await failureFrom(ask())).toMatchObject({
      kind: 'endless',
      detail: expect.stringContaining(limit),
    })
    expect(server.requests).toHaveLength(1)
  })
})
