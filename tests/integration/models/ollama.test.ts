import fc from 'fast-check'
import { expect, test } from 'vitest'
import { windowWithin } from '../../../src/main/models/catalogue/ollama-model'
import { parseLines } from '../../../src/main/models/protocols/ollama/reply'
import { startEngine } from '../../support/engine'
import { scratchFolder } from '../../support/folder'
import { call, messageText, type Step } from '../../support/model-server'
import type { OllamaOptions } from '../../support/ollama-routes'
import { png } from '../../support/pictures'
import { strictServer } from '../../support/remote-model'

const DONE: Step = { text: 'Done.' }
const REFUSAL: Step = { status: 400, body: { error: 'the input length exceeds the context length' } }
const read = (file: string): Step => ({ reasoning: 'Hm.', calls: [call('Read', { file_path: file })] })

/** A session on an Ollama server that only `OPENAI_BASE_URL` names, on a port that tells nothing. */
async function startOllama(ollama: OllamaOptions = {}, variables: Record<string, string> = {}) {
  const model = await strictServer({ ollama, models: [variables.OPENAI_MODEL ?? 'test-model'] })
  const root = scratchFolder({ 'a.txt': 'Some text.\n'.repeat(1500), 'picture.png': png(8, 8) })
  const engine = await startEngine({ home: scratchFolder(), root, model, variables })
  const sizes = () => model.requests.map((request) => request.ollama?.options?.num_ctx)
  return { ...engine, model, sizes, session: await engine.open() }
}

test.each(['test-model', 'hf.co/someone/model:Q4_K_M'])(
  'a first run with %s keeps one large context, and its thinking goes back',
  async (name) => {
    const { model, session, sizes } = await startOllama({}, { OPENAI_MODEL: name })
    model.script(read('a.txt'), read('picture.png'), DONE)
    expect(await session.run()).toMatchObject({ outcome: 'done' })
    expect(sizes()).toEqual([65_536, 65_536, 65_536])
    const { messages } = model.requests.at(-1)!.ollama!
    expect(messages.flatMap(({ thinking }) => thinking ?? [])).toEqual(['Hm.', 'Hm.'])
    expect(messages.at(-1)).toMatchObject({ role: 'user', images: [expect.any(String)] })
    expect(session.entries('assistant').flatMap(({ warnings }) => warnings ?? [])).toEqual([])
  },
)

test('an address without /v1 works too', async () => {
  const model = await strictServer({ ollama: {} })
  const variables = { OPENAI_BASE_URL: model.url.replace('/v1', '') }
  const { open } = await startEngine({ home: scratchFolder(), root: scratchFolder(), model, variables })
  model.script(DONE)
  expect(await (await open()).run()).toMatchObject({ outcome: 'done' })
})

test.each<[string, OllamaOptions, string, number[]]>([
  ['the most that the model takes', { maximum: 40_960 }, '', [40_960]],
  ['the larger one of its Modelfile', { modelfile: 100_000 }, '', [100_000]],
  ['the larger one of the server', { serverWindow: 120_000 }, '', [120_000]],
  ['the user’s', { serverWindow: 120_000 }, '24000', [24_000]],
  ['the user’s, up to the most that the model takes', { maximum: 32_768 }, '50000', [32_768]],
  ['halved until the server has memory for it', { memoryFor: 20_000 }, '', [4096, 16_384]],
])('the context is %s', async (_name, ollama, size, loads) => {
  const { model, session, commands } = await startOllama(ollama, { COPPICE_CONTEXT_WINDOW: size })
  model.script(DONE, DONE)
  await session.run()
  const asked = model.requests.length
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect(model.requests).toHaveLength(asked + 1)
  expect(model.loads).toEqual(loads)
  expect(await commands['model.describe']({ model: null })).toMatchObject({ contextWindow: loads.at(-1) })
})

test.each([
  [16, 65_536],
  [9, 32_768],
  [5, 16_384],
  [-3, 16_384],
  [NaN, 32_768],
])('with %d GB beside the weights, a model of 8B gets %d tokens', (gigabytes, tokens) => {
  expect(windowWithin(gigabytes * 2 ** 30, 131_072)).toBe(tokens)
})

test.each<[string, OllamaOptions, string, RegExp]>([
  ['too large a model', { memoryFor: 0 }, '', /more system memory.*Choose a smaller model/],
  ['too large a context of the user’s', { memoryFor: 40_000 }, '50000', /50000 tokens. Set a smaller/],
  ['a model without tools', { capabilities: ['completion'] }, '', /cannot call tools/],
])('%s fails at once with the next step', async (_name, ollama, size, words) => {
  const { session } = await startOllama(ollama, { COPPICE_CONTEXT_WINDOW: size })
  expect((await session.run()).failure).toMatchObject({
    kind: 'rejected',
    detail: expect.stringMatching(words),
  })
})

test('a model that neither sees nor thinks is sent no image and no level, and the user is told', async () => {
  const { model, session, commands } = await startOllama({ capabilities: ['completion', 'tools'] })
  await commands['session.setEffort']({ ...session.at, effort: 'high' })
  model.script(read('picture.png'), DONE)
  await session.run()
  expect(model.requests).toHaveLength(2)
  expect(messageText(model.requests[1]!.messages.at(-1)!)).toContain('cannot take images')
  const warnings = session.entries('assistant').flatMap((reply) => reply.warnings ?? [])
  expect(warnings.map(({ kind }) => kind)).toEqual(['effort-refused', 'images-unseen'])
})

test('a refused prompt is compacted, and the context keeps its size', async () => {
  const { model, session, sizes } = await startOllama({ maximum: 32_768 })
  model.script(read('a.txt'), DONE, REFUSAL, DONE, DONE)
  await session.run()
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect([...session.entries('summary'), ...session.entries('cleared')]).not.toEqual([])
  expect(new Set(sizes())).toEqual(new Set([32_768]))
})

test('a message that is refused for its own size is left out, and the session goes on', async () => {
  const { model, session } = await startOllama({ maximum: 32_768 })
  model.script(DONE, REFUSAL, DONE)
  await session.run()
  expect((await session.run('1234567 '.repeat(4500))).failure?.detail).toContain('It was left out')
  expect(await session.run()).toMatchObject({ outcome: 'done' })
})

test('on a compatible protocol, the first request already fits the context that Ollama gives', async () => {
  const { model, commands, open } = await startOllama()
  const provider = { provider: null, name: 'local', baseUrl: model.url, model: 'test-model' }
  await commands['provider.save']({ ...provider, options: { protocol: 'chat' } })
  const session = await open()
  await commands['session.setModel']({ ...session.at, model: 'local::test-model' })
  model.script(DONE)
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect(model.requests.map(({ path }) => path)).toEqual(['/v1/chat/completions'])
  expect(model.bills[0]!.input).toBeLessThan(2000)
})

test('an error or an early end in the stream is tried again, and calls without ids stay apart', async () => {
  const { model, session } = await startOllama({ maximum: 32_768 })
  const lines = (...all: object[]) => ({ chunks: all.map((one) => Buffer.from(`${JSON.stringify(one)}\n`)) })
  const reading = (file: string) => ({
    message: { tool_calls: [{ function: { index: 0, name: 'Read', arguments: { file_path: file } } }] },
  })
  model.script(
    lines(reading('no.txt'), { error: 'error parsing tool call' }),
    lines(reading('a.txt'), reading('picture.png'), { done: true }),
    { ...read('no.txt'), drop: true },
    DONE,
  )
  expect(await session.run()).toMatchObject({ outcome: 'done' })
  expect(session.entries('assistant').map(({ calls }) => calls.length)).toEqual([2, 0])
})

test('lines are read the same however their bytes arrive', async () => {
  const values = fc.array(fc.record({ text: fc.string({ unit: 'grapheme' }) }, { noNullPrototype: true }))
  const property = fc.asyncProperty(values, fc.integer({ min: 1, max: 9 }), async (sent, size) => {
    const bytes = Buffer.from(sent.map((value) => JSON.stringify(value)).join('\r\n'))
    const pieces = Array.from({ length: Math.ceil(bytes.length / size) }, (_, at) =>
      bytes.subarray(at * size, (at + 1) * size),
    )
    const got: unknown[] = []
    for await (const value of parseLines(new Response(ReadableStream.from(pieces)))) got.push(value)
    expect(got).toEqual(sent)
  })
  await fc.assert(property, { seed: 1, numRuns: 40 })
})
