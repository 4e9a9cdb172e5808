import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import path from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import type { Reply } from '#contract/messages'
import { call, type Step } from '../../support/model-server'
import { answered, chunk, connectedModel, fetchInPieces, fragment, user } from '../../support/remote-model'

const A = '{"path":"a"}'
const B = '{"path":"b"}'
const end = chunk({}, 'tool_calls')

async function replyTo(chunks: Step['chunks']) {
  const { server, ask, retries } = await connectedModel()
  server.script({ chunks })
  const reply = await ask()
  expect(retries).toEqual([])
  return reply
}

const callsOf = (reply: Reply) =>
  reply.calls.map((made) => `${made.name} ${made.broken ? 'broken' : made.arguments}`)
const callsFrom = async (...chunks: object[]) => callsOf(await replyTo([...chunks, end]))

test('streams reasoning, text and the name of the tool being called', async () => {
  const { server, ask, deltas } = await connectedModel()
  server.script({ reasoning: 'Hm', text: ['One ', 'two'], calls: [call('Read', { path: 'a' })] })
  const reply = await ask()
  expect(deltas).toEqual([{ reasoning: 'Hm' }, { text: 'One ' }, { text: 'two' }, { calling: 'Read' }])
  expect(reply).toMatchObject({ text: 'One two', finish: 'complete', host: `127.0.0.1:${server.port}` })
  expect(callsOf(reply)).toEqual([`Read ${A}`])
})

test.each([
  ['no index', [fragment({ id: 'a' }, 'Read', A), fragment({ id: 'b' }, 'Read', B)]],
  ['one index', [fragment({ id: 'a', index: 0 }, 'Read', A), fragment({ id: 'b', index: 0 }, 'Read', B)]],
  ['neither id nor index', [fragment({}, 'Read', A), fragment({}, 'Read', B)]],
  [
    'one id for both',
    [fragment({ id: 'a', index: 0 }, 'Read', A), fragment({ id: 'a', index: 1 }, 'Read', B)],
  ],
  [
    'one call repeated under several indexes',
    [...[0, 1, 2].map((index) => fragment({ id: 'a', index }, 'Read', A)), fragment({ id: 'b' }, 'Read', B)],
  ],
  [
    'indexes from 1, interleaved',
    [
      fragment({ id: 'a', index: 1 }, 'Read', '{"path":'),
      fragment({ id: 'b', index: 2 }, 'Read', '{"path":'),
      fragment({ index: 1 }, undefined, '"a"}'),
      fragment({ index: 2 }, undefined, '"b"}'),
    ],
  ],
  [
    'bare continuations',
    [fragment({ id: 'a' }, 'Read'), fragment({}, undefined, A), fragment({}, 'Read'), fragment({}, '', B)],
  ],
])('parallel calls with %s', async (_, chunks) => {
  expect(await callsFrom(...chunks)).toEqual([`Read ${A}`, `Read ${B}`])
})

test.each([
  ['cut off', '{"content":"half a fi', 'tool_calls'],
  ['cut off at the cap', '{"content":"half a fi', 'length'],
  ['cut off before they began', '', 'length'],
  ['an array', '[1]', 'tool_calls'],
  ['a string', '"text"', 'tool_calls'],
])('arguments that are %s break that call alone, and it can be replayed', async (_, input, finish) => {
  const { server, ask } = await connectedModel()
  server.script({ calls: [call('Read', A), call('Write', input)], finish }, { text: 'Smaller, then.' })
  const reply = await ask()
  expect(callsOf(reply)).toEqual([`Read ${A}`, 'Write broken'])
  expect(reply.calls[1]?.arguments).toBe('{}')
  expect(reply.finish).toBe(finish === 'length' ? 'length' : 'complete')
  await ask([user('Go'), ...answered(reply)])
})

test('a nested object at the cut is not taken for the arguments', async () => {
  const chunks = [fragment({ id: 'a' }, 'Write', '{"items":['), fragment({}, undefined, A)]
  expect(await callsFrom(...chunks)).toEqual(['Write broken'])
})

test.each(['stop', 'eos', 'constructor'])('calls count when the finish reason is "%s"', async (finish) => {
  const reply = await replyTo([
    chunk({ content: 'Hi' }, ''),
    chunk({}, finish),
    fragment({ id: 'a' }, 'Read', A),
  ])
  expect(reply).toMatchObject({ text: 'Hi', finish: 'complete', calls: [{ arguments: A }] })
})

test('a filtered reply says so', async () => {
  expect(await replyTo([chunk({ refusal: 'No.' }, 'content_filter')])).toMatchObject({
    text: 'No.',
    finish: 'filtered',
  })
})

test('an empty id continues a call, and every call gets an id of ours', async () => {
  const { calls } = await replyTo([
    fragment({ id: 'theirs', index: 0 }, 'Read', '{"path":'),
    fragment({ id: '', index: 0 }, '', '"a"}'),
    fragment({ index: 1 }, 'Read', A),
    end,
  ])
  expect(calls.map((made) => [made.wireId, made.arguments])).toEqual([
    ['theirs', A],
    [undefined, A],
  ])
  expect(new Set(calls.map(({ id }) => id)).size).toBe(2)
  for (const { id } of calls) expect(id).toMatch(/^call_\w{16}$/)
})

describe.each([{ id: 'a', index: 0 }, { id: 'a' }, { index: 0 }, {}])('with %j in each delta', (where) => {
  test.each([
    ['the name is resent', ['{"path":', '"a"}', '']],
    ['all arguments so far are resent', ['{"pa', '{"path":', A]],
    ['the whole call is resent at the end', ['{"path":', '"a"}', A, A]],
    ['the call opens with {}', ['{}', A]],
    ['the call opens with {} and goes on in pieces', ['{}', '{"path":', '"a"}']],
  ])('%s', async (_, pieces) => {
    expect(await callsFrom(...pieces.map((piece) => fragment(where, 'Read', piece)))).toEqual([`Read ${A}`])
  })
})

test.each([
  ['', '{}'],
  [' ', '{}'],
  [null, '{}'],
  [undefined, '{}'],
  [{ path: 'a' }, A],
])('arguments given as %j', async (input, expected) => {
  expect(await callsFrom(fragment({ id: 'a' }, 'Read', input))).toEqual([`Read ${expected}`])
})

test('any level may be missing, and comments and empty events are skipped', async () => {
  const reply = await replyTo([
    { choices: [], prompt_filter_results: [] },
    {},
    'null',
    { choices: null },
    { choices: [{ index: 0, finish_reason: null }] },
    { choices: [{ delta: null }], usage: null },
    chunk({ content: 'One', tool_calls: [null, {}], reasoning: 7 }),
    Buffer.from(': PROCESSING\n\ndata:\n\ndata: \r\n\r\nevent: ping\n\n'),
    Buffer.from(`data:${JSON.stringify(chunk({ content: ' two' }))}\r\n\r\n`),
    Buffer.from(`data: ${JSON.stringify(chunk({}, 'stop'))}`),
  ])
  expect(reply).toMatchObject({ text: 'One two', calls: [] })
})

test('usage is read from the chunk or the choice', async () => {
  const counts = { prompt_tokens: 900, completion_tokens: 20 }
  const usage = { ...counts, prompt_tokens_details: { cached_tokens: 512 } }
  const expected = { input: 900, output: 20, cached: 512 }
  expect((await replyTo([chunk({}, 'stop'), { choices: [], usage }])).usage).toEqual(expected)
  const kimi = { choices: [{ finish_reason: 'stop', usage: { ...counts, cached_tokens: 512 } }] }
  expect((await replyTo([kimi])).usage).toEqual(expected)
})

test('usage is asked for, and estimated when absent', async () => {
  const { server, ask } = await connectedModel()
  server.script({ chunks: [chunk({ content: 'word'.repeat(50) }, 'stop')] })
  const { usage } = await ask([user('汉'.repeat(1000))])
  expect(server.requests[0]?.stream_options).toEqual({ include_usage: true })
  expect(usage).toMatchObject({ output: 50, estimated: true })
  expect(usage?.input).toBeGreaterThan(1000)
})

test.each([
  { reasoning_content: 'Hm' },
  { reasoning_content: '', reasoning: 'Hm' },
  { reasoning_content: 'Hm', reasoning: 'Hm' },
  { content: [{ type: 'thinking', thinking: [{ type: 'text', text: 'Hm' }] }] },
])('reasoning sent as %j', async (delta) => {
  const reply = await replyTo([
    chunk(delta),
    chunk(delta),
    chunk({ content: [{ type: 'text', text: '4' }] }, 'stop'),
  ])
  expect(reply).toMatchObject({ reasoning: 'HmHm', text: '4' })
})

const sizes = fc.array(fc.integer({ min: 1, max: 200 }), { minLength: 1 })

test('any split of the arguments and of the bytes gives the same calls', async () => {
  const input = fc.dictionary(
    fc.string({ unit: 'grapheme' }),
    fc.jsonValue({ maxDepth: 2, stringUnit: 'binary' }),
  )
  const inputs = fc.array(
    input.map((value) => JSON.stringify(value)),
    { minLength: 1, maxLength: 3 },
  )
  let byteSizes = [1]
  const { server, ask } = await connectedModel({ fetch: (url, init) => fetchInPieces(byteSizes)(url, init) })
  const where = fc.constantFrom('index', 'id', 'nothing')

  const property = fc.asyncProperty(inputs, sizes, sizes, where, async (texts, cuts, bytes, marker) => {
    const chunks = texts.flatMap((text, index) => {
      const pieces = [fragment({ id: `c${index}`, index }, 'Read', '')]
      const mark = { index: { index }, id: { id: `c${index}` }, nothing: {} }[marker]
      for (let at = 0; at < text.length;) {
        pieces.push(fragment(mark, undefined, text.slice(at, (at += 1 + (cuts[at % cuts.length]! % 16)))))
      }
      return pieces
    })
    byteSizes = bytes
    server.script({ chunks: [...chunks, end] })
    expect(callsOf(await ask())).toEqual(texts.map((text) => `Read ${text}`))
  })
  await fc.assert(property, { seed: 1, numRuns: 60 })
})

const recordings = path.resolve(import.meta.dirname, '../../../../shared/streams/chat')
const weather = [{ name: 'weather', arguments: '{"location": "San Francisco"}' }]
const some = expect.stringMatching(/\S/)

test.skipIf(!existsSync(recordings)).each([
  ['qwen-tool-call', { calls: weather }],
  [
    'deepseek-tool-call',
    { calls: weather, reasoning: some, opaque: { reasoningField: 'reasoning_content' } },
  ],
  ['mistral-tool-call', { calls: weather }],
  ['deepseek-reasoning', { text: 'The word "strawberry" contains three "r"s.', reasoning: some }],
  ['mistral-reasoning', { text: '2 + 2 = 4', reasoning: some }],
  ['azure-text', { text: 'Capital of Denmark.' }],
  [
    'openai-text',
    { text: expect.stringMatching(/^\*\*Holiday Name:\*\* Harmony Day/), usage: { input: 16, output: 300 } },
  ],
])('replays the recorded stream %s, whole and cut anywhere', async (name, expected) => {
  const chunks = (await readFile(path.join(recordings, `${name}.jsonl`), 'utf8')).split('\n').filter(Boolean)
  const whole = await replyTo(chunks)
  expect(whole).toMatchObject(expected)

  for (const pieces of fc.sample(sizes, { seed: 1, numRuns: 3 })) {
    const { server, ask } = await connectedModel({ fetch: fetchInPieces(pieces) })
    server.script({ chunks })
    expect(await ask()).toMatchObject({ ...expected, text: whole.text, usage: whole.usage })
  }
})
