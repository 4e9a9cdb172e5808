import { describe, expect, test } from 'vitest'
import type { Effort } from '#contract/messages'
import { findFamily } from '../../../src/main/models/families'
import { call, type Step } from '../../support/model-server'
import { answered, chunk, connectedModel, fragment, providerModel, user } from '../../support/remote-model'

const OPENAI = 'https://api.openai.com/v1'
const DASHSCOPE = 'https://dashscope.aliyuncs.com/compatible-mode/v1'
const done = { text: 'Done.' }
const refusal = (message: string): Step => ({ status: 400, body: { error: { message } } })

test.each([
  ['azure/GPT-5.2', { editTool: 'patch', defaultEffort: 'medium' }],
  ['us.anthropic.claude-opus-4-1-20250805-v1:0', { claudeThinking: 'budget', maxOutputTokens: 32_000 }],
  ['claude-sonnet-4-20250514', { claudeThinking: 'budget' }],
  ['anthropic/claude-opus-4.6', { claudeThinking: 'adaptive' }],
  ['deepseek-r1-distill-qwen-32b', { maker: 'deepseek' }],
  ['Qwen/Qwen3-32B', { thinkingSwitch: 'enable_thinking' }],
  ['devstral-2512', { callIds: 'short' }],
])('%s finds its family', (model, facts) => {
  expect(findFamily(model)).toMatchObject(facts)
})

test('a name that only holds a family’s letters has no family', () => {
  expect(['solo3', 'chatglm-like', 'constructor', ''].map(findFamily)).toEqual([{}, {}, {}, {}])
})

describe('reasoning effort', () => {
  test.each<[string, Effort | undefined, string | undefined]>([
    ['gpt-5.1', undefined, 'medium'],
    ['gpt-5.2-chat-latest', undefined, undefined],
    ['gpt-4.1', undefined, undefined],
    ['gpt-5.4', 'none', 'none'],
    ['gpt-5.4', 'minimal', 'low'],
    ['gpt-5.1', 'xhigh', 'high'],
    ['gpt-5.2', 'max', 'xhigh'],
    ['gpt-5.6-sol', 'max', 'max'],
    ['gpt-5-mini', 'none', 'minimal'],
  ])('%s, asked for %s, is sent %s and the cache key', async (model, effort, sent) => {
    const { server, askWith } = await providerModel(OPENAI, { model })
    server.script(done)
    const { warnings = [] } = await askWith({ effort, cacheKey: 'one-session' })
    const body = server.requests[0]!.responses!
    expect([body.reasoning?.effort, body.prompt_cache_key]).toEqual([sent, 'one-session'])
    expect(warnings.length).toBe(effort && effort !== sent ? 1 : 0)
  })

  test('a server that refuses the highest levels is asked for the next one down', async () => {
    const { server, askWith } = await connectedModel()
    const refused = refusal("reasoning_effort must be 'low', 'medium' or 'high'")
    server.script(refused, refused, done)
    await askWith({ effort: 'max', cacheKey: 'one-session' })
    expect(server.requests.map((body) => body.reasoning_effort)).toEqual(['max', 'xhigh', 'high'])
    expect(server.requests[0]).not.toHaveProperty('prompt_cache_key')
  })

  test.each(['chat', 'auto'] as const)(
    'a gateway without Responses works without the default level and the key (%s)',
    async (protocol) => {
      const { server, askWith } = await connectedModel({ model: 'gpt-5.4', protocol, demands: () => 'chat' })
      server.script(
        refusal('Unknown parameter: prompt_cache_key'),
        refusal('Function tools with reasoning_effort are not supported. Please use /v1/responses instead.'),
        done,
      )
      expect(await askWith({ cacheKey: 'one-session' })).not.toHaveProperty('warnings')
      expect(Object.keys(server.requests.at(-1)!).join()).not.toMatch(/effort|cache/)
    },
  )

  test.each<[string, string, Effort | undefined, object]>([
    [DASHSCOPE, 'qwen-plus', 'high', { enable_thinking: true, reasoning_effort: 'high' }],
    [DASHSCOPE, 'glm-5', 'none', { enable_thinking: false }],
    [DASHSCOPE, 'qwen-plus', undefined, {}],
    ['https://api.z.ai/api/paas/v4', 'glm-4.7', 'none', { thinking: { type: 'disabled' } }],
    [
      'https://api.deepseek.com',
      'deepseek-v4-pro',
      'max',
      { thinking: { type: 'enabled' }, reasoning_effort: 'max' },
    ],
    ['https://openrouter.ai/api/v1', 'qwen/qwen3-32b', 'none', { reasoning: { effort: 'none' } }],
  ])('at %s, %s with %s gets its switch', async (address, model, effort, fields) => {
    const { server, askWith } = await providerModel(address, { model })
    server.script(done)
    await askWith({ effort })
    const sent = Object.entries(server.requests[0]!).filter(([name]) => /think|reason|kwargs/.test(name))
    expect(Object.fromEntries(sent)).toEqual(fields)
  })

  test('another host keeps whichever of the switch and the level it takes', async () => {
    const { server, askWith } = await connectedModel({ model: 'qwen3-32b' })
    server.script(refusal("reasoning_effort must be 'low', 'medium' or 'high'"), done)
    await askWith({ effort: 'none' })
    expect(server.requests[1]).toMatchObject({ chat_template_kwargs: { enable_thinking: false } })
    expect(server.requests[1]).not.toHaveProperty('reasoning_effort')

    server.script(refusal("property 'enable_thinking' is unsupported"), done)
    await askWith({ effort: 'high' })
    expect(server.requests[3]!.reasoning_effort).toBe('high')
    expect(server.requests[3]).not.toHaveProperty('enable_thinking')
  })
})

describe('what goes back', () => {
  const calling = (id: string) => [fragment({ index: 0, id }, 'Read', '{}'), chunk({}, 'tool_calls')]
  const details = [{ type: 'reasoning.text', text: 'Hm', signature: 'signed' }]

  test.each([
    [{ reasoning_content: 'Hm' }, { content: null, reasoning_content: 'Hm' }],
    [{ reasoning: 'Hm' }, { content: null, reasoning: 'Hm' }],
    [
      { reasoning: 'Hm', reasoning_details: details },
      { content: null, reasoning_details: details },
    ],
    [{ content: '<think>\nHm\n</think>\n\nLooking.' }, { content: '<think>\nHm\n</think>\n\nLooking.' }],
  ])('reasoning that came as %j goes back so, and not to another host', async (delta, expected) => {
    const { server, ask, sent } = await connectedModel()
    server.script({ chunks: [chunk(delta), ...calling('a')] }, done, done)
    const reply = await ask()
    await ask([user('Hello'), ...answered(reply)])
    expect(sent()[1]).toEqual({ role: 'assistant', tool_calls: expect.any(Array), ...expected })
    await ask([user('Hello'), ...answered({ ...reply, host: 'elsewhere' })])
    expect(JSON.stringify(sent())).not.toContain('Hm')
  })

  test('a server that refuses its own reasoning field is not sent it again', async () => {
    const { server, ask, sent } = await connectedModel()
    const refused = refusal("'messages.2' : for 'role:assistant' property 'reasoning' is unsupported")
    server.script({ chunks: [chunk({ reasoning: 'Hm' }), ...calling('a')] }, refused, done)
    await ask([user('Hello'), ...answered(await ask())])
    expect(sent()[1]).not.toHaveProperty('reasoning')
  })

  test.each([
    [
      'moonshotai/Kimi-K2',
      ['functions.Read:0', 'functions.Read:0', 'call_a'],
      /^functions\.Read:0,functions\.Read:1,functions\.Read:2$/,
    ],
    [
      'served-name',
      ['functions.Read:0', 'functions.Read:0', 'call_a'],
      /^functions\.Read:0,functions\.Read:1,call_a$/,
    ],
  ])('%s keeps its numbered ids', async (model, given, expected) => {
    const { server, ask, sent } = await connectedModel({ model })
    const messages = [user('Hello')]
    for (const id of given) {
      server.script({ calls: [call('Read', {}, id)] })
      const reply = await ask(messages)
      const isForeign = id === 'call_a'
      messages.push(...answered(isForeign ? { ...reply, host: 'elsewhere' } : reply))
    }
    server.script(done)
    await ask(messages)
    expect(
      sent()
        .flatMap(({ tool_call_id: id }) => id ?? [])
        .join(),
    ).toMatch(expected)

    const other = await connectedModel({ model: 'mistral-large' })
    other.server.script(done)
    expect((await other.ask(messages)).text).toBe('Done.')
  })

  test('each message of a response keeps its phase and its reasoning, and cache writes are counted', async () => {
    const { server, ask } = await connectedModel({ protocol: 'responses' })
    const thought = (id: string) => ({ type: 'reasoning', id, summary: [], encrypted_content: id })
    const said = (phase: string, text: string) => ({ type: 'message', phase, content: [{ text }] })
    const output = [
      thought('rs_1'),
      said('commentary', 'Looking.'),
      thought('rs_2'),
      said('final_answer', 'Fine.'),
    ]
    const usage = { input_tokens: 90, input_tokens_details: { cached_tokens: 50, cache_write_tokens: 30 } }
    server.script({ chunks: [{ type: 'response.completed', response: { output, usage } }] }, done)
    const reply = await ask()
    expect(reply).toMatchObject({ text: 'Looking.\n\nFine.', usage: { cached: 50, written: 30 } })
    await ask([user('Hello'), ...answered(reply), user('More')])
    expect(server.requests[1]!.responses!.input.slice(1, -1)).toMatchObject([
      { id: 'rs_1' },
      { phase: 'commentary', content: 'Looking.' },
      { id: 'rs_2' },
      { phase: 'final_answer', content: 'Fine.' },
    ])
  })

  test('Claude at a gateway gets cache marks, except for a side request', async () => {
    const { server, askWith } = await connectedModel({ model: 'claude-opus-4-6' })
    const usage = { prompt_tokens: 90, prompt_tokens_details: { cache_write_tokens: 80 } }
    server.script({ chunks: [{ ...chunk({ content: 'Hi' }, 'stop'), usage }] }, done)
    expect((await askWith({})).usage?.written).toBe(80)
    await askWith({ tools: [] })
    expect(server.requests.map((body) => JSON.stringify(body).includes('cache_control'))).toEqual([
      true,
      false,
    ])
  })
})
