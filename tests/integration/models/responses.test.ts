import { existsSync } from 'node:fs'
import { readFile } from 'node:fs/promises'
import path from 'node:path'
import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import { type Part, replySchema, textPart } from '#contract/messages'
import { parseAddress } from '../../../src/main/models/profiles/endpoint'
import { call, type ModelServer, type Step } from '../../support/model-server'
import {
  answered,
  connectedModel,
  failureFrom,
  fetchInPieces,
  providerModel,
  user,
} from '../../support/remote-model'
import { samplePath } from '../../support/samples'

const ok = { text: 'Done.' }
const protocol = 'responses'
const refusal = (error: object, status = 400): Step => ({ status, body: { error } })
const protocolsOf = ({ requests }: ModelServer) =>
  requests.map((each) => (each.responses ? 'responses' : 'chat'))
const inputOf = ({ requests }: ModelServer) => requests.at(-1)!.responses!.input
const thinking = { reasoning: 'Hm', text: 'Looking.', calls: [call('Read', { path: '文.ts' }, 'call_a')] }

describe('requests and replies', () => {
  test('streams reasoning, text and calls, and has the server keep nothing', async () => {
    const { server, ask, deltas } = await connectedModel({ protocol })
    server.script({ ...thinking, text: ['Look', 'ing.'] })
    expect(await ask()).toMatchObject({
      text: 'Looking.',
      reasoning: 'Hm',
      calls: [{ name: 'Read', wireId: 'call_a', arguments: '{"path":"文.ts"}' }],
      finish: 'complete',
    })
    expect(deltas).toEqual([{ reasoning: 'Hm' }, { text: 'Look' }, { text: 'ing.' }, { calling: 'Read' }])
    expect(server.requests[0]?.responses).toMatchObject({
      instructions: 'Be brief.',
      store: false,
      include: ['reasoning.encrypted_content'],
      tools: [{ name: 'Read', strict: false }, { name: 'Write' }],
    })
  })

  test('encrypted reasoning goes back in place, to its own host and model alone', async () => {
    const { server, ask } = await connectedModel({ protocol })
    server.script(thinking, ok, ok, ok)
    const reply = JSON.parse(JSON.stringify(await ask()))
    await ask([user('Go'), ...answered(reply)])
    const [, reasoning, ...rest] = inputOf(server)
    expect(reasoning).toEqual({
      type: 'reasoning',
      id: 'rs_1',
      summary: [{ type: 'summary_text', text: 'Hm' }],
      encrypted_content: expect.stringMatching(/^sealed/),
    })
    expect(rest).toEqual([
      { type: 'message', role: 'assistant', content: 'Looking.' },
      { type: 'function_call', call_id: 'call_a', name: 'Read', arguments: '{"path":"文.ts"}' },
      { type: 'function_call_output', call_id: 'call_a', output: 'ok' },
    ])
    for (const other of [{ model: 'other' }, { host: 'other' }]) {
      await ask([user('Go'), ...answered({ ...reply, ...other })])
      expect(inputOf(server).slice(1)).toEqual(rest)
    }
  })

  test('a refused id is removed, unreadable reasoning is given up, and new reasoning is kept', async () => {
    const { server, ask } = await connectedModel({ protocol })
    const unreadable = refusal({ message: 'It could not be verified.', code: 'invalid_encrypted_content' })
    server.script(
      thinking,
      refusal({ message: "Item with id 'rs_1' not found." }, 404),
      unreadable,
      thinking,
      ok,
    )
    const history = [user('Go'), ...answered(await ask())]
    await ask([...history, ...answered(await ask(history))])
    const replayed = server.requests.map(({ responses }) =>
      responses!.input.flatMap((item) =>
        item.type === 'reasoning' ? `${item.id} ${item.encrypted_content.at(-1)}` : [],
      ),
    )
    expect(replayed).toEqual([[], ['rs_1 1'], ['undefined 1'], [], ['undefined 4']])
  })

  test('a stored reply of version 1 keeps its warnings and is replayed', async () => {
    const stored = JSON.parse(await readFile(samplePath('reply-v1-responses.json'), 'utf8'))
    const { server, ask } = await providerModel('https://api.openai.com/v1')
    server.script(ok)
    expect(replySchema.parse(stored)).toEqual(stored)
    await ask([user('Go'), ...answered(stored)])
    expect(inputOf(server).slice(1, 3)).toMatchObject([
      { encrypted_content: 'b3BhcXVl' },
      { phase: 'commentary' },
    ])
  })

  test('a longer history only extends the request', async () => {
    const { server, ask } = await connectedModel({ protocol })
    server.script(thinking, thinking, ok)
    const history = [user('Go')]
    for (let step = 0; step < 3; step++) history.push(...answered(await ask(history)))
    const [, before, after] = server.requests.map(({ responses }) => responses!)
    expect({ ...after, input: after!.input.slice(0, before!.input.length) }).toEqual(before)
  })

  test('reasoning without encrypted content is not replayed', async () => {
    const { server, ask } = await connectedModel({ protocol })
    server.script(refusal({ message: 'Encrypted content is not supported with this model.' }), thinking, ok)
    await ask([user('Go'), ...answered(await ask())])
    expect(inputOf(server).map(({ type }) => type)).not.toContain('reasoning')
  })

  test('images go in messages and in results', async () => {
    const { server, ask, blobs } = await connectedModel({ protocol })
    const image: Part = { type: 'image', mediaType: 'image/png', blob: await blobs.put(Buffer.from('png')) }
    server.script({ calls: [call('Read')] }, ok)
    const reply = await ask()
    await ask([
      { role: 'user', parts: [textPart('See'), image] },
      { role: 'assistant', reply },
      { role: 'tool', callId: reply.calls[0]!.id, parts: [image] },
    ])
    const picture = { type: 'input_image', image_url: 'data:image/png;base64,cG5n' }
    expect(inputOf(server)).toMatchObject([
      { content: [{ text: 'See' }, picture] },
      {},
      { output: [picture] },
    ])
  })

  test('a history with odd ids holds on both protocols, whichever wrote it', async () => {
    const models = [await connectedModel({ protocol }), await connectedModel()]
    const calls = ['same', 'x'.repeat(41), ''].map((id) => call('Read', {}, id))
    const history = [user('Go')]
    for (const { server, ask } of [...models, ...models]) {
      server.script({ reasoning: 'Hm', calls })
      history.push(...answered(await ask(history)))
    }
    expect(new Set(models[1]!.sent().flatMap((message) => message.tool_call_id ?? [])).size).toBe(9)
    expect(models[1]!.sent()[1]).not.toHaveProperty('reasoning_content')
  })

  test('a server that sends only the closing event, or only deltas, is understood', async () => {
    const { server, ask } = await connectedModel({ protocol })
    const made = { type: 'function_call', call_id: 'a', name: 'Read' }
    const output = [
      { type: 'message', content: [{ text: 'Hi' }] },
      { ...made, arguments: '{"a":1}' },
    ]
    const deltas = [
      { type: 'response.output_text.delta', delta: 'Hi' },
      { type: 'response.output_item.added', item: made },
      { type: 'response.function_call_arguments.delta', delta: '{"a":1}' },
    ]
    const end = { type: 'response.completed' }
    for (const chunks of [
      [{ ...end, response: { output } }],
      [...deltas, end],
      [...deltas, { ...end, response: { output } }],
    ]) {
      server.script({ chunks })
      expect(await ask()).toMatchObject({ text: 'Hi', calls: [{ name: 'Read', arguments: '{"a":1}' }] })
    }
  })
})

describe('failures', () => {
  test('a stream without its closing event is retried, and its whole calls are void', async () => {
    const { server, ask, retries } = await connectedModel({ protocol })
    server.script({ ...thinking, drop: true }, ok)
    expect(await ask()).toMatchObject({ text: 'Done.', reasoning: '', calls: [] })
    expect(retries).toMatchObject([{ failure: { kind: 'incomplete' } }])
  })

  test('a call that the cap cut off is marked as broken', async () => {
    const { server, ask } = await connectedModel({ protocol })
    server.script({ calls: [call('Read'), call('Write', '{"text":"ha')], finish: 'length' })
    const { finish, calls } = await ask()
    expect([finish, ...calls.map(({ broken }) => broken)]).toEqual(['length', undefined, true])
  })

  const tooLong = { code: 'context_length_exceeded', message: 'Too much.', param: 'input' }
  test.each([
    [{ type: 'error', error: tooLong }, 'overflow', 1],
    [{ type: 'error', ...tooLong }, 'overflow', 1],
    [Buffer.from(`event: error\ndata: ${JSON.stringify({ type: 'error', ...tooLong })}\n\n`), 'overflow', 1],
    [{ type: 'response.failed', response: { error: tooLong } }, 'overflow', 1],
    [{ type: 'response.failed', response: { error: { code: 'server_error' } } }, 'server', 3],
    [{ type: 'response.failed', response: { error: { code: 'invalid_prompt' } } }, 'rejected', 1],
    [{ type: 'error', code: 'rate_limit_exceeded', message: 'Slow down.' }, 'rate-limit', 3],
  ])('error event %# is classified', async (event, kind, attempts) => {
    const { server, ask } = await connectedModel({ protocol })
    server.script({ chunks: [event] }, { chunks: [event] }, { chunks: [event] })
    expect([(await failureFrom(ask())).kind, server.requests.length]).toEqual([kind, attempts])
  })
})

describe('the choice of protocol', () => {
  test.each([
    refusal({ message: 'this model needs v1/responses', param: 'model' }, 404),
    refusal({ message: 'tools with reasoning_effort need /v1/responses', param: 'reasoning_effort' }),
    refusal({ code: 'OperationNotSupported', message: 'chatCompletion is unavailable for this model' }),
  ])('refusal %# switches to Responses for good, with the same effort', async (step) => {
    const { server, askWith } = await connectedModel()
    server.script(step, { status: 429 }, ok, ok)
    await askWith({ effort: 'high' })
    await askWith({ effort: 'high' })
    expect(protocolsOf(server)).toEqual(['chat', 'responses', 'responses', 'responses'])
    expect(server.requests.at(-1)?.reasoning).toMatchObject({ effort: 'high' })
  })

  test('a protocol that the user chose is kept, and reasoning is not dropped to keep it', async () => {
    const { server, askWith } = await connectedModel({ protocol: 'chat' })
    server.script(refusal({ message: 'tools with reasoning_effort need /v1/responses' }))
    expect((await failureFrom(askWith({ effort: 'low' }))).detail).toContain('/v1/responses')
    expect(server.requests).toHaveLength(1)
  })

  test('OpenAI starts with Responses, and goes back where the route is missing', async () => {
    const { server, ask } = await providerModel('https://api.openai.com/v1', { demands: () => 'chat' })
    server.script(ok, ok)
    await ask()
    await ask()
    expect(protocolsOf(server)).toEqual(['responses', 'chat', 'chat'])
  })

  test('a server that asks for a route that it lacks is reported in its own words', async () => {
    const { server, ask } = await connectedModel({ demands: () => 'chat' })
    server.script(refusal({ message: 'this model needs v1/responses' }), ok)
    expect((await failureFrom(ask())).detail).toContain('this model needs')
    await ask()
    expect(protocolsOf(server)).toEqual(['chat', 'responses', 'chat'])
  })

  const azure = 'https://team.openai.azure.com'
  test.each([
    azure,
    'team.openai.azure.com',
    `${azure}/openai/v1/`,
    `${azure}/openai/responses?api-version=1`,
  ])('Azure’s address %s leads to its v1 API', (typed) =>
    expect(parseAddress(typed)).toBe(`${azure}/openai/v1`),
  )

  test('Azure gets its key header, and a deployment’s address can switch too', async () => {
    const deployment = `${azure}/openai/deployments/gpt/chat/completions?api-version=1`
    const options = { key: 'azure-key-123456', demands: () => 'responses' as const }
    const { server, ask, addresses } = await providerModel(parseAddress(deployment), options)
    server.script(ok)
    await ask()
    expect(addresses).toEqual([deployment, `${azure}/openai/v1/responses`])
    expect(server.requests[1]?.headers['api-key']).toBe(options.key)
    expect(server.requests[1]?.headers).not.toHaveProperty('authorization')
  })
})

const recordings = path.resolve(import.meta.dirname, '../../../../shared/streams/responses')
const cuts = [
  [2 ** 20],
  ...fc.sample(fc.array(fc.integer({ min: 1, max: 400 }), { minLength: 5 }), { seed: 1, numRuns: 2 }),
]

describe.skipIf(!existsSync(recordings)).each(cuts.map((sizes) => [sizes]))(
  'recorded streams, cut %#',
  (sizes) => {
    async function replaying(name: string) {
      const connected = await connectedModel({ protocol, fetch: fetchInPieces(sizes) })
      const recorded = await readFile(path.join(recordings, `${name}.jsonl`), 'utf8')
      for (const response of recorded.split(/^(?=\{"type":"response\.created")/m)) {
        connected.server.script({ chunks: response.split('\n').filter(Boolean) })
      }
      return connected
    }

    test.each(['azure-tool-call', 'lmstudio-tool-call'])('%s', async (name) => {
      const { ask } = await replaying(name)
      expect((await ask()).calls).toMatchObject([
        { name: 'weather', arguments: '{"location":"San Francisco"}' },
      ])
    })

    test('openai-reasoning-tool-calls', async () => {
      const { server, ask } = await replaying('openai-reasoning-tool-calls')
      const history = [user('Go')]
      for (const op of ['add', 'multiply', 'multiply']) {
        const reply = await ask(history)
        expect(reply.calls).toMatchObject([{ name: 'calculator', arguments: expect.stringContaining(op) }])
        history.push(...answered(reply))
      }
      expect(await ask(history)).toMatchObject({
        text: 'The final result is **570**.',
        usage: { input: 299 },
      })
      expect(inputOf(server)[1].encrypted_content).toMatch(/^gAAAA/)
    })

    test('openai-error', async () => {
      const { ask } = await replaying('openai-error')
      expect(await failureFrom(ask())).toMatchObject({
        kind: 'quota',
        detail: expect.stringContaining('billing'),
      })
    })
  },
)
