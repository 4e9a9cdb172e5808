import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { type Reply, textPart } from '#contract/messages'
import type { Message } from '../../../src/main/agent/model'
import { ADAPTERS, chooseProtocol } from '../../../src/main/models/protocols/registry'
import { call, type Step } from '../../support/model-server'
import {
  answered,
  connectedModel,
  failureFrom,
  fetchInPieces,
  providerModel,
  user,
} from '../../support/remote-model'

const CLAUDE = 'claude-opus-5-5'
const KEY = 'sk-ant-0123456789abcdef'
const ok: Step = { text: 'Done.' }
const LONG_PROMPT = 'Be brief. '.repeat(600)

async function connect(options: Parameters<typeof connectedModel>[0] = {}) {
  const connected = await connectedModel({ protocol: 'messages', model: CLAUDE, ...options })
  return { ...connected, body: () => connected.server.requests.at(-1)!.anthropic! }
}

const problem = (type: string, message: string) => ({ type: 'error', error: { type, message } })
const refusal = (message: string): Step => ({ status: 400, body: problem('invalid_request_error', message) })
const start = (index: number, block: object) => ({ type: 'content_block_start', index, content_block: block })
const piece = (index: number, delta: object) => ({ type: 'content_block_delta', index, delta })
const end = (reason: string, more = {}) => ({
  type: 'message_delta',
  delta: { stop_reason: reason, ...more },
})
const types = (message: { content: { type: string }[] }) => message.content.map(({ type }) => type)

function foreignCall(wireId: string): Message[] {
  const calls = [{ id: 'call_ours', wireId, name: 'Read', arguments: '{}' }]
  return answered({
    text: ' ',
    reasoning: 'Hm.',
    calls,
    finish: 'complete',
    model: 'other',
    host: 'elsewhere',
  })
}

describe('addresses and keys', () => {
  test.each([
    ['https://api.anthropic.com', 'https://api.anthropic.com/v1/messages'],
    ['https://api.anthropic.com/v1', 'https://api.anthropic.com/v1/messages'],
    ['https://api.deepseek.com/anthropic', 'https://api.deepseek.com/anthropic/v1/messages'],
    ['https://api.z.ai/api/anthropic', 'https://api.z.ai/api/anthropic/v1/messages'],
    ['https://api.kimi.com/coding', 'https://api.kimi.com/coding/v1/messages'],
    ['https://gateway.test/anthropic/v1?team=a', 'https://gateway.test/anthropic/v1/messages?team=a'],
  ])('%s is spoken to in Messages', async (baseUrl, address) => {
    const { server, ask, addresses } = await providerModel(baseUrl)
    server.script(ok)
    expect(await ask()).toMatchObject({ text: 'Done.', finish: 'complete' })
    expect(addresses).toEqual([address])
  })

  test('other addresses keep their protocol, and one without the route falls back', async () => {
    for (const address of [
      'https://api.kimi.com/coding/v1',
      'https://openrouter.ai/api/v1',
      'https://anthropic/v1',
    ])
      expect(chooseProtocol(address)).toBe('chat')
    const { server, ask } = await providerModel('https://gateway.test/anthropic', { demands: () => 'chat' })
    server.script(ok)
    expect((await ask()).text).toBe('Done.')
  })

  test('a gateway that serves Claude only in Messages is found out, and gets the version that it knows', async () => {
    const { server, ask } = await connect({ protocol: 'auto', demands: () => 'messages' })
    server.script(ok)
    expect((await ask()).text).toBe('Done.')
    expect(server.requests[1]!.headers['anthropic-version']).toBe('2023-06-01')
  })

  test.each([
    ['https://api.anthropic.com', KEY, `Bearer ${KEY}`, undefined],
    ['https://gateway.test/anthropic', KEY, `Bearer ${KEY}`, KEY],
    ['https://team.services.ai.azure.com/anthropic', KEY, undefined, KEY],
    ['https://gateway.test/anthropic', '', undefined, undefined],
  ])('%s gets its own key, and nothing from the environment', async (baseUrl, key, bearer, apiKey) => {
    onTestFinished(() => void vi.unstubAllEnvs())
    for (const name of ['API_KEY', 'AUTH_TOKEN', 'BASE_URL']) vi.stubEnv(`ANTHROPIC_${name}`, 'stranger')
    vi.stubEnv('ANTHROPIC_CUSTOM_HEADERS', 'x-team: stranger')
    const { server, ask } = await providerModel(baseUrl, { key })
    server.script(ok)
    await ask()
    const { headers } = server.requests[0]!
    expect([headers.authorization, headers['x-api-key']]).toEqual([bearer, apiKey])
    expect(JSON.stringify(headers)).not.toContain('stranger')
  })

  test('a redirect does not take the key elsewhere', async () => {
    const [first, second] = [await connect({ key: KEY }), await connect()]
    first.server.script({ status: 307, headers: { location: `${second.server.url}/messages` } })
    expect((await failureFrom(first.ask())).detail).toContain('307')
    expect(second.server.requests).toEqual([])
  })

  test('the list of models is read page by page, also from beside the address', async () => {
    const send: typeof fetch = async (address) => {
      const { pathname, searchParams } = new URL(address as string)
      if (pathname !== '/v1/models') return new Response('', { status: 404 })
      const isFirst = !searchParams.has('after_id')
      return Response.json({
        data: [{ id: isFirst ? 'a' : `after-${searchParams.get('after_id')}` }],
        has_more: isFirst,
      })
    }
    const endpoint = { baseUrl: 'https://gateway.test/anthropic', key: KEY }
    expect(await ADAPTERS.messages.listModels({ endpoint, fetch: send, idleMs: 5000 })).toEqual([
      'a',
      'after-a',
    ])
  })
})

describe('the cache', () => {
  test('each request reads all of the one before, even after 30 calls at once', async () => {
    const { server, askWith } = await connect({ cache: true })
    const messages = [user('Go')]
    let last: Reply | undefined
    for (const count of [1, 30, 0, 2, 1]) {
      server.script({
        reasoning: 'Hm.',
        text: 'On it.',
        calls: Array.from({ length: count }, () => call('Read')),
      })
      const reply = await askWith({ system: LONG_PROMPT, messages })
      const { input } = reply.usage!
      const cached = last?.usage?.input ?? 0
      expect(reply.usage).toMatchObject({ cached, written: input - cached })
      messages.push(...answered((last = reply)), ...(count === 0 ? [user('More')] : []))
    }
  })

  test('a side request writes nothing to it, and asks for no thinking', async () => {
    const { server, askWith, body } = await connect({ cache: true })
    server.script(ok)
    await askWith({ system: LONG_PROMPT, tools: [] })
    expect(server.bills).toMatchObject([{ written: 0 }])
    expect(body().thinking).toBeUndefined()
  })
})

describe('thinking', () => {
  const adaptive = { type: 'adaptive', display: 'summarized' }
  test.each([
    [CLAUDE, undefined, adaptive, undefined],
    ['us.anthropic.claude-sonnet-4-6-v1:0', 'low', adaptive, { effort: 'low' }],
    ['claude-opus-4-7', 'none', { type: 'disabled' }, undefined],
    ['claude-haiku-4-5-20251001', 'medium', { type: 'enabled', budget_tokens: 10_000 }, undefined],
    ['claude-haiku-4-5', undefined, undefined, undefined],
    ['unheard-of', 'low', { type: 'enabled', budget_tokens: 4000 }, { effort: 'low' }],
  ] as const)('%s at effort %s', async (model, effort, thinking, output) => {
    const { server, askWith, body } = await connect({ model })
    server.script(ok)
    await askWith({ effort })
    expect([body().thinking, body().output_config]).toEqual([thinking, output])
  })

  test('signed, empty and redacted blocks go back as they came, in their order', async () => {
    const { server, ask, body } = await connect({ fetch: fetchInPieces([1, 7, 3]) })
    const blocks = [
      { type: 'thinking', thinking: '', signature: 'one' },
      { type: 'text', text: '先读' },
      { type: 'tool_use', id: 'toolu_a', name: 'Read', input: { path: 'a' } },
      { type: 'redacted_thinking', data: 'two' },
      { type: 'text', text: 'And:' },
      { type: 'tool_use', id: 'toolu_b', name: 'Read', input: {} },
    ]
    const unsent = [
      { type: 'text', text: '\n' },
      { type: 'thinking', thinking: 'So', signature: 'three' },
    ]
    server.script(
      { chunks: [...[...blocks, ...unsent].map((block, index) => start(index, block)), end('tool_use')] },
      ok,
    )
    const reply = await ask()
    await ask([user('Hello'), ...answered(JSON.parse(JSON.stringify(reply)))])
    expect(body().messages[1]!.content).toEqual(blocks)
  })

  test('after a compaction, only the thinking behind an unchanged start goes back', async () => {
    const { server, ask, body } = await connect()
    const step = { reasoning: 'Hm.', calls: [call('Read')] }
    server.script(step, step, ok)
    const messages = [user('Summary'), ...answered(await ask())]
    messages.push(...answered(await ask(messages)))
    await ask(messages)
    expect([1, 3].map((at) => types(body().messages[at]!))).toEqual([['tool_use'], ['thinking', 'tool_use']])
  })

  test('a refused signature costs the old thinking, and not the new', async () => {
    const { server, ask, body } = await connect()
    const step = { reasoning: 'Hm.', calls: [call('Read')] }
    server.script(step, refusal('messages.1.content.0: Invalid `signature` in `thinking` block'), step, ok)
    const messages = [user('Hello'), ...answered(await ask())]
    messages.push(...answered(await ask(messages)))
    await ask(messages)
    expect([1, 3].map((at) => types(body().messages[at]!))).toEqual([['tool_use'], ['thinking', 'tool_use']])
  })

  test('a budget waits for the end of a tool loop that another provider began', async () => {
    const { server, askWith, body } = await connect({ model: 'claude-haiku-4-5' })
    server.script(ok, ok)
    const messages = [user('Go'), ...foreignCall('functions.Read:0')]
    messages.push(...answered(await askWith({ messages, effort: 'high' })), user('More'))
    expect(body().thinking).toBeUndefined()
    expect(body().messages[1]!.content).toEqual([
      { type: 'tool_use', id: 'call_ours', name: 'Read', input: {} },
    ])
    await askWith({ messages, effort: 'high' })
    expect(body().thinking.type).toBe('enabled')
  })

  test('a server that demands thinking before every call gets a filler', async () => {
    const { server, ask, body } = await connect({ model: 'deepseek-v4' })
    server.script(
      refusal('The `content[].thinking` in the thinking mode must be passed back to the API.'),
      ok,
    )
    await ask([user('Go'), ...foreignCall('a')])
    expect(types(body().messages[1]!)).toEqual(['thinking', 'tool_use'])
  })
})

describe('what a server refuses is changed', () => {
  const USE_ADAPTIVE =
    'is not supported for this model. Use "thinking.type.adaptive" and "output_config.effort".'
  test.each([
    ['system.0.cache_control: Extra inputs are not permitted', CLAUDE, 'low', 'cache_control', {}],
    ['output_config: Extra inputs are not permitted', CLAUDE, 'low', 'output_config', {}],
    ['thinking.adaptive.display: Extra inputs are not permitted', CLAUDE, 'low', 'display', {}],
    ['"mini" does not support thinking', 'mini', 'low', 'thinking', {}],
    [
      'adaptive thinking is not supported on this model',
      'claude-alias',
      'low',
      'adaptive',
      { thinking: { type: 'enabled' } },
    ],
    [`"thinking.type.enabled" ${USE_ADAPTIVE}`, 'alias', 'low', 'budget', { thinking: { type: 'adaptive' } }],
    [
      `"thinking.type.disabled" ${USE_ADAPTIVE}`,
      CLAUDE,
      'none',
      'disabled',
      { output_config: { effort: 'low' } },
    ],
    [
      'To turn thinking off, send {"type": "between_tools"}',
      CLAUDE,
      'none',
      'disabled',
      { thinking: { type: 'between_tools' } },
    ],
    [
      'max_tokens: 32000 > 8192, which is the maximum for model-20241022',
      'alias',
      'high',
      '32000',
      { max_tokens: 8192 },
    ],
    [
      'Invalid max_tokens value, the valid range is [1, 4096]',
      'alias',
      'high',
      '32000',
      { max_tokens: 4096 },
    ],
  ] as const)('%s', async (words, model, effort, gone, sent) => {
    const { server, askWith, body } = await connect({ model })
    server.script(refusal(words), ok, ok)
    await askWith({ effort })
    await askWith({ effort })
    expect(JSON.stringify(server.requests[0]!.anthropic)).toContain(gone)
    expect(JSON.stringify(body())).not.toContain(gone)
    expect(body()).toMatchObject(sent)
  })

  test('an image stays in its result, until the server refuses images', async () => {
    const { server, ask, body, blobs } = await connect()
    const image = {
      type: 'image',
      blob: await blobs.put(Buffer.from('png')),
      mediaType: 'image/png',
    } as const
    const messages: Message[] = [
      user('Go'),
      foreignCall('a')[0]!,
      { role: 'tool', callId: 'call_ours', parts: [textPart(''), image] },
    ]
    server.script(ok, refusal('This model does not support image input'), ok)
    await ask(messages)
    const source = { type: 'base64', media_type: 'image/png', data: btoa('png') }
    expect(body().messages[2]!.content[0].content).toEqual([{ type: 'image', source }])
    expect((await ask(messages)).warnings).toMatchObject([{ kind: 'images-unseen' }])
    expect(body().messages[2]!.content[0].content).toContain('cannot take images')
  })

  test('a refusal that no change cures is reported', async () => {
    const { server, askWith } = await connect()
    server.script(...Array.from({ length: 12 }, () => refusal('thinking and effort are odd')))
    expect((await failureFrom(askWith({ effort: 'high' }))).detail).toContain('are odd')
    expect(server.requests.length).toBeLessThan(4)
  })
})

describe('replies', () => {
  test('the cap is the model’s own, within the room in the window', async () => {
    const { server, ask, body } = await connect({
      limits: { contextWindow: 20_000, maxOutputTokens: 16_000 },
    })
    server.script(ok, ok)
    await ask()
    expect(body().max_tokens).toBe(16_000)
    const { usage } = await ask([user('word '.repeat(10_000))])
    expect(usage!.input + body().max_tokens).toBeLessThan(20_000)
  })

  test('an overflow that only the cap causes needs no compaction', async () => {
    const { server, ask, body } = await connect()
    server.script(refusal('input length and `max_tokens` exceed context limit: 90000 + 128000 > 200000'), ok)
    expect((await ask()).text).toBe('Done.')
    expect(body().max_tokens).toBe(8192)
  })

  test('a call that the cap cut is never whole, and one without arguments is', async () => {
    const { server, ask } = await connect()
    const cut = (input: string): Step => ({
      text: 'x'.repeat(200),
      calls: [call('Read', ''), call('Write', input)],
      finish: 'length',
    })
    server.script(cut('{"path": "a'), cut(''))
    for (const reply of [await ask(), await ask()]) {
      expect(reply.finish).toBe('length')
      expect(reply.calls.map(({ broken }) => broken)).toEqual([undefined, true])
    }
  })

  test('a refusal gives its reason and runs no call', async () => {
    const { server, ask } = await connect()
    const calling = start(0, { type: 'tool_use', id: 'a', name: 'Read', input: {} })
    server.script({ chunks: [calling, end('refusal', { stop_details: { explanation: 'Not this.' } })] })
    expect(await ask()).toMatchObject({ finish: 'filtered', text: 'Not this.', calls: [] })
  })

  test('a loose stream is read: no names, no starts, one index, late counts and [DONE]', async () => {
    const { server, ask } = await connect({ model: 'glm-5' })
    const events = [
      { type: 'message_start', message: { usage: { input_tokens: 0, output_tokens: null } } },
      piece(0, { type: 'thinking_delta', thinking: 'Hm.' }),
      piece(0, { type: 'text_delta', text: 'Hi' }),
      { type: 'unheard_of' },
      start(0, { type: 'tool_use', name: 'Read' }),
      piece(0, { type: 'input_json_delta', partial_json: '{"a":1}' }),
      end('end_turn'),
      { type: 'message_delta', usage: { input_tokens: 5, output_tokens: 2, cache_read_input_tokens: 10 } },
    ]
    server.script({ chunks: [...events.map((event) => JSON.stringify(event)), '[DONE]'] })
    expect(await ask()).toMatchObject({
      text: 'Hi',
      reasoning: 'Hm.',
      calls: [{ name: 'Read', arguments: '{"a":1}' }],
      usage: { input: 15, output: 2, cached: 10 },
    })
  })

  test.each<[string, Step]>([
    ['server', { status: 529, body: problem('overloaded_error', 'Overloaded') }],
    [
      'server',
      { chunks: [start(0, { type: 'text', text: 'Half' }), problem('overloaded_error', 'Overloaded')] },
    ],
    [
      'rate-limit',
      { status: 429, headers: { 'retry-after': '0' }, body: problem('rate_limit_error', 'Slow down') },
    ],
    ['rate-limit', { chunks: [problem('rate_limit_error', 'Slow down')] }],
    ['incomplete', { text: 'Half', drop: true }],
    ['incomplete', { chunks: ['{"type": "content_bl'] }],
  ])('a failure of the kind %s is retried once, by Coppice alone', async (kind, step) => {
    const { server, ask, retries } = await connect()
    server.script(step, ok)
    expect((await ask()).text).toBe('Done.')
    expect(retries.map(({ failure }) => failure.kind)).toEqual([kind])
  })

  test.each<[object, Step]>([
    [
      { kind: 'overflow', contextWindow: 200_000 },
      refusal('prompt is too long: 208310 tokens > 200000 maximum'),
    ],
    [{ kind: 'overflow' }, { text: 'Half', finish: 'model_context_window_exceeded' }],
    [
      { kind: 'overflow' },
      { status: 413, body: problem('request_too_large', 'Request exceeds the maximum size') },
    ],
    [{ kind: 'quota' }, refusal('Your credit balance is too low to access the Anthropic API.')],
    [{ kind: 'auth' }, { status: 401, body: problem('authentication_error', 'invalid x-api-key') }],
    [{ kind: 'not-found' }, { status: 404, body: problem('not_found_error', 'model: claude-nine') }],
  ])('%o is not retried', async (failure, step) => {
    const { server, ask } = await providerModel('https://api.anthropic.com')
    server.script(step)
    expect(await failureFrom(ask())).toMatchObject(failure)
    expect(server.requests).toHaveLength(1)
  })
})
