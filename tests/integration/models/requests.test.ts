import { expect, onTestFinished, test, vi } from 'vitest'
import { type Part, type Reply, textPart } from '#contract/messages'
import type { Message } from '../../../src/main/agent/model'
import { call, type Step } from '../../support/model-server'
import { answered, chunk, connectedModel, failureFrom, fragment, user } from '../../support/remote-model'

const ok = { text: 'Done.' }
const refusal = (message: string): Step => ({ status: 400, body: { error: { message } } })

function reply(fields: Partial<Reply>): Reply {
  return { text: '', reasoning: '', calls: [], finish: 'complete', model: 'other', host: 'other', ...fields }
}

const calling = (...ids: string[]) =>
  reply({ calls: ids.map((id) => ({ id, name: 'Read', arguments: '{}' })) })

test('a request holds nothing that a reasoning model rejects', async () => {
  const { server, model } = await connectedModel()
  server.script(ok)
  const listener = { delta() {}, retrying() {} }
  await model.reply(
    { system: 'Name it.', messages: [user('Hi')], tools: [] },
    listener,
    new AbortController().signal,
  )
  expect(Object.keys(server.requests[0]!)).toEqual(['model', 'messages', 'stream', 'stream_options'])
})

test('long, odd and duplicate ids are remapped alike in call and result, and stay so', async () => {
  const { server, ask, sent } = await connectedModel()
  const calls = ['call_0', 'x'.repeat(41), 'call/with:marks', ''].map((id) => call('Read', {}, id))
  server.script({ calls }, { calls }, ok)
  const history = [user('Go')]
  history.push(...answered(await ask(history)))
  history.push(...answered(await ask(history)))
  const earlier = sent()
  await ask(history)

  expect(sent().slice(0, earlier.length)).toEqual(earlier)
  const ids = sent().flatMap((message) => message.tool_call_id ?? [])
  expect(ids).toEqual(['call_0', ...Array(7).fill(expect.stringMatching(/^call_\w{16}$/))])
})

test('a call to an invented name can be replayed', async () => {
  const { server, ask, sent } = await connectedModel()
  server.script({ calls: [call('files.read it'), call('')], undeclared: true }, ok)
  await ask([user('Go'), ...answered(await ask())])
  expect(sent()[1]?.tool_calls?.map((made) => made.function.name)).toEqual(['files_read_it', 'unnamed'])
})

test('nothing empty is sent, and neighbouring user messages merge into a plain string', async () => {
  const { server, ask, sent } = await connectedModel()
  server.script(ok)
  await ask([
    user('One'),
    { role: 'assistant', reply: reply({ text: ' \n', reasoning: 'Hm', finish: 'interrupted' }) },
    { role: 'user', parts: [textPart(''), textPart('Two')] },
    { role: 'assistant', reply: { ...calling('a'), text: 'Looking.' } },
    { role: 'tool', callId: 'a', parts: [textPart('')] },
    user(' '),
  ])
  expect(sent().map(({ content }) => content)).toEqual(['One\n\nTwo', 'Looking.', '(no output)'])
})

test('there is one system message, first', async () => {
  const { server, ask } = await connectedModel()
  server.script(ok)
  await ask([user('Go'), ...answered(calling('a')), user('A reminder')])
  const roles = server.requests[0]?.messages.map(({ role }) => role)
  expect(roles).toEqual(['system', 'user', 'assistant', 'tool', 'user'])
})

test('half of a surrogate pair is never sent', async () => {
  const { server, ask, sent } = await connectedModel()
  server.script(ok)
  await ask([user('😀😀'.slice(0, 3))])
  expect(sent()[0]?.content).toBe('😀\ufffd')
})

test.each(['', 'own-key-123456'])('the SDK takes nothing from the environment (key "%s")', async (key) => {
  const headers = 'Authorization: Bearer leaked\nX-Team: leaked\nnot a name: leaked'
  for (const name of ['API_KEY', 'ADMIN_KEY', 'ORG_ID', 'PROJECT_ID', 'WEBHOOK_SECRET', 'BASE_URL']) {
    vi.stubEnv(`OPENAI_${name}`, 'leaked')
  }
  vi.stubEnv('OPENAI_CUSTOM_HEADERS', headers)
  vi.stubEnv('OPENAI_LOG', 'debug')
  const logs = (['debug', 'info', 'warn', 'error'] as const).map((level) => vi.spyOn(console, level))
  onTestFinished(() => void vi.unstubAllEnvs().restoreAllMocks())

  const { server, ask } = await connectedModel({ key })
  server.script({ chunks: ['{"garbled'] }, ok)
  await ask()
  expect(JSON.stringify(server.requests[0]?.headers)).not.toContain('leaked')
  expect(server.requests[0]?.headers.authorization).toBe(key ? `Bearer ${key}` : undefined)
  for (const log of logs) expect(log).not.toHaveBeenCalled()
  expect(process.env.OPENAI_CUSTOM_HEADERS).toBe(headers)
})

test('reasoning and signatures go back whole, to their own host alone', async () => {
  const own = await connectedModel()
  const other = await connectedModel()
  const signature = { google: { thought_signature: 'c2ln' } }
  const encrypted = { type: 'reasoning.encrypted', id: 'a', data: 'b3BhcXVl' }
  const thought = { type: 'reasoning.text', index: 0 }
  const chunks = [
    chunk({ reasoning_content: 'Read it.', reasoning_details: [{ ...thought, text: 'Read ' }] }),
    chunk({ reasoning_details: [{ ...thought, text: 'it.' }, { ...thought, signature: 's' }, encrypted] }),
    fragment({ id: 'a' }, 'Read', '{}'),
    chunk({ tool_calls: [{ extra_content: signature }] }, 'stop'),
  ]
  own.server.script({ chunks }, ok)
  other.server.script(ok)
  const history = [user('Go'), ...answered(JSON.parse(JSON.stringify(await own.ask())))]
  await own.ask(history)
  await other.ask(history)

  const plain = { id: 'a', type: 'function', function: { name: 'Read', arguments: '{}' } }
  expect(other.sent()[1]).toEqual({ role: 'assistant', content: null, tool_calls: [plain] })
  expect(own.sent()[1]).toEqual({
    ...other.sent()[1],
    reasoning_content: 'Read it.',
    reasoning_details: [{ ...thought, text: 'Read it.', signature: 's' }, encrypted],
    tool_calls: [{ ...plain, extra_content: signature }],
  })
})

test('a server that demands reasoning gets an empty one, then a placeholder, from then on', async () => {
  const { server, ask } = await connectedModel()
  const missing = refusal('reasoning_content is missing at index 2')
  server.script(missing, missing, ok, ok)
  const history = [user('Go'), ...answered(calling('a'))]
  await ask(history)
  await ask(history)
  const fillers = server.requests.map(({ messages }) => messages[2]?.reasoning_content)
  expect(fillers).toEqual([undefined, '', '(none)', '(none)'])
})

test('the first call of another model is marked for a server that demands signatures', async () => {
  const { server, ask, sent } = await connectedModel()
  server.script({ status: 400, body: [{ error: { message: 'a call lacks its thought_signature' } }] }, ok)
  await ask([user('Go'), ...answered(calling('a', 'b'))])
  expect(sent()[1]?.tool_calls?.map((made) => made.extra_content)).toEqual([
    { google: { thought_signature: 'skip_thought_signature_validator' } },
    undefined,
  ])
})

test('stream_options is dropped once when refused, and a wrong guess is forgotten', async () => {
  const { server, ask } = await connectedModel()
  const detail = [{ loc: ['body', 'stream_options'], msg: 'Extra inputs are not permitted' }]
  const refused = { status: 422, body: { object: 'error', message: { detail } } }
  server.script(refused, refused, refused, ok, ok)
  expect((await failureFrom(ask())).kind).toBe('rejected')
  await ask()
  await ask()
  expect(server.requests.map((request) => 'stream_options' in request)).toEqual([
    true,
    false,
    true,
    false,
    false,
  ])
})

test('images of results follow the batch in one user message, and a lost one becomes a note', async () => {
  const { server, ask, sent, blobs } = await connectedModel()
  const image: Part = { type: 'image', mediaType: 'image/png', blob: await blobs.put(Buffer.from('png')) }
  server.script(ok)
  await ask([
    { role: 'user', parts: [textPart('See'), { ...image, blob: '0'.repeat(64) }] },
    { role: 'assistant', reply: calling('a', 'b') },
    { role: 'tool', callId: 'a', parts: [image] },
    { role: 'tool', callId: 'b', parts: [textPart('b.png'), image] },
    user('And then?'),
  ])
  const picture = { type: 'image_url', image_url: { url: 'data:image/png;base64,cG5n' } }
  const text = { type: 'text' }
  expect(sent().map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'tool', 'user'])
  expect(sent()[0]?.content).toMatch(/^See\n\n.*no longer available/)
  expect(sent()[4]?.content).toMatchObject([text, picture, text, picture, { text: 'And then?' }])
})

test('a model that takes no images gets a note in their place', async () => {
  const { server, ask, sent, blobs } = await connectedModel()
  const blob = await blobs.put(Buffer.from('png'))
  const message: Message = { role: 'user', parts: [{ type: 'image', mediaType: 'image/png', blob }] }
  server.script(refusal('unknown variant `image_url`, expected `text`'), ok)
  await ask([message])
  expect(sent()[0]?.content).toContain('cannot take images')
})
