import fc from 'fast-check'
import { describe, expect, test } from 'vitest'
import type { Message } from '../../../src/main/agent/model'
import { simplifySchema } from '../../../src/main/models/protocols/wire-format'
import { TextAssembler } from '../../../src/main/models/protocols/text-assembler'
import { call, messageText, type Step } from '../../support/model-server'
import { answered, chunk, connectedModel, failureFrom, providerModel, user } from '../../support/remote-model'

const ok = { text: 'Done.' }
const protocols = ['chat', 'responses'] as const
const refusal = (error: object): Step => ({ status: 400, body: { error } })
const counted = (content: string, finish: string, input: number, output: number): Step => ({
  chunks: [{ ...chunk({ content }, finish), usage: { prompt_tokens: input, completion_tokens: output } }],
})

describe('effort and the output cap', () => {
  const request = { effort: 'low', maxOutputTokens: 900 } as const
  test.each([
    ['https://models.example/v1', 'chat', { reasoning_effort: 'low', max_tokens: 900 }],
    ['https://api.openai.com/v1', 'chat', { reasoning_effort: 'low', max_completion_tokens: 900 }],
    ['https://openrouter.ai/api/v1', 'auto', { reasoning: { effort: 'low' }, max_tokens: 900 }],
    ['https://api.openai.com/v1', 'auto', { reasoning: { effort: 'low' }, max_output_tokens: 900 }],
  ] as const)('%s on %s gets its own names', async (address, protocol, fields) => {
    const { server, askWith } = await providerModel(address, { protocol })
    server.script(ok)
    expect((await askWith(request)).warnings).toBeUndefined()
    expect(server.requests[0]).toMatchObject(fields)
  })

  test('a refused cap is swapped, then dropped, and that is remembered', async () => {
    const { server, askWith } = await connectedModel()
    const refused = (param: string) => refusal({ message: 'No.', param, code: 'unsupported_parameter' })
    server.script(refused('max_tokens'), ok, refused('max_completion_tokens'), ok, ok)
    for (let times = 0; times < 3; times++) await askWith(request)
    const caps = server.requests.map((sent) => Object.keys(sent).find((name) => name.startsWith('max_')))
    expect(caps).toEqual([
      'max_tokens',
      'max_completion_tokens',
      'max_completion_tokens',
      undefined,
      undefined,
    ])
  })

  test.each(protocols)('a refused effort is dropped on %s, and the user is warned once', async (protocol) => {
    const { server, askWith } = await connectedModel({ protocol })
    const param = protocol === 'chat' ? 'reasoning_effort' : 'reasoning.effort'
    server.script(refusal({ message: 'Not with this model.', param }), ok, ok)
    const first = await askWith(request)
    const second = await askWith({ ...request, messages: [user('Go'), ...answered(first), user('More')] })
    expect([first.warnings, second.warnings]).toEqual([
      [{ kind: 'effort-refused', detail: 'low' }],
      undefined,
    ])
    expect(server.requests.map((sent) => 'reasoning' in sent || param in sent)).toEqual([true, false, false])
  })

  test('a model that must reason gets the lowest level for "none", and other levels as asked', async () => {
    const { server, askWith } = await connectedModel()
    server.script(refusal({ message: "'reasoning_effort' does not support 'none'." }), ok, ok)
    await askWith({ effort: 'none' })
    await askWith({ effort: 'high' })
    expect(server.requests.map((sent) => sent.reasoning_effort)).toEqual(['none', 'low', 'high'])
  })

  test('a refused summary costs only the summary', async () => {
    const { server, askWith } = await connectedModel({ protocol: 'responses' })
    server.script(refusal({ message: 'Verify your organization.', param: 'reasoning.summary' }), ok)
    await askWith(request)
    expect(server.requests[1]?.reasoning).toEqual({ effort: 'low' })
  })
})

describe('overflow', () => {
  test.each([
    [
      { message: "This model's maximum context length is 8192 tokens. You asked for 9000 (max_tokens)." },
      8192,
    ],
    [{ message: 'Range of input length should be [1, 30720]' }, 30_720],
    [{ message: 'Your request exceeded model token limit: 262144 (requested: 291351)' }, 262_144],
    [{ message: 'The input token count (9999) exceeds the maximum number of tokens allowed (8192).' }, 8192],
    [{ message: 'prompt is too long: 213462 tokens > 200000 maximum' }, 200_000],
    [{ message: 'input length and `max_tokens` exceed context limit: 190000 + 20000 > 200,000' }, 200_000],
    [{ message: 'It exceeds the available context size.', n_prompt_tokens: 5000, n_ctx: 4096 }, 4096],
    [{ message: 'It is greater than the context length (n_keep: 5000 >= n_ctx: 4096)' }, 4096],
    [{ code: '1210', message: 'Input has more than max tokens' }, undefined],
  ])('%j names the window %s, as a refusal and inside a stream', async (error, contextWindow) => {
    const { server, askWith } = await connectedModel()
    server.script(refusal(error), { chunks: [{ error }] })
    for (let times = 0; times < 2; times++) {
      const failure = await failureFrom(askWith({ maxOutputTokens: 900 }))
      expect([failure.kind, failure.contextWindow]).toEqual(['overflow', contextWindow])
    }
  })

  test('"length" after next to nothing is overflow, unless the cap or hidden reasoning explains it', async () => {
    const { server, askWith } = await connectedModel()
    server.script(
      counted('I', 'length', 30_000, 1),
      counted('I', 'length', 30_000, 16),
      counted('', 'length', 30_000, 4000),
    )
    expect((await failureFrom(askWith({}))).kind).toBe('overflow')
    expect((await askWith({ maxOutputTokens: 16 })).finish).toBe('length')
    expect((await askWith({})).finish).toBe('length')
  })

  test('a count far below what was sent gives a warning', async () => {
    const { server, ask } = await connectedModel()
    server.script(counted('Hi', 'stop', 4096, 1), counted('Hi', 'stop', 9000, 1))
    const messages = [user('word '.repeat(8000))]
    expect((await ask(messages)).warnings).toEqual([{ kind: 'prompt-cut', detail: '4096' }])
    expect((await ask(messages)).warnings).toBeUndefined()
  })
})

describe('markup in the text', () => {
  test.each([
    ['\n<think>a < b</think>\n\nYes', 'a < b', 'Yes'],
    ['<think>never closed </th', 'never closed </th', ''],
    ['想一想\n</think>\n\n好', '想一想', '好'],
    ['</think>Yes', '', 'Yes'],
    ['<think>a</think>Use <think>b</think>', 'a', 'Use <think>b</think>'],
    ...[
      'Use <think>b</think>',
      'End with `</think>`',
      'The </think> tag',
      '```\n</think>\n```',
      '<thing>',
      '<th',
    ].map((text) => [text, '', text]),
  ])('%j is read alike however it is split', (written, reasoning, text) => {
    const property = fc.property(fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }), (sizes) => {
      const writing = new TextAssembler(() => {})
      for (let at = 0, turn = 0; at < written.length;) {
        writing.addText(written.slice(at, (at += sizes[turn++ % sizes.length]!)))
      }
      expect(writing.finish()).toEqual({ reasoning, text })
    })
    fc.assert(property, { seed: 1, numRuns: 30 })
  })

  test.each(protocols)('thoughts stream as reasoning on %s', async (protocol) => {
    const { server, ask, deltas } = await connectedModel({ protocol })
    server.script({ text: ['<thi', 'nk>Hm</', 'think>Yes'] })
    expect(await ask()).toMatchObject({ reasoning: 'Hm', text: 'Yes' })
    expect(deltas).toEqual([{ reasoning: 'Hm' }, { text: 'Yes' }])
  })

  test.each(['<tool_call>\n{"name": "Read"}\n</tool_call>', 'Now: <function=Read></function>'])(
    'for %j a proper call is asked for once, and then the cause is given',
    async (text) => {
      const { server, ask, sent, retries } = await connectedModel()
      server.script({ text }, { calls: [call('Read')] }, { text }, { text })
      expect(await ask()).toMatchObject({ text: '', calls: [{ name: 'Read' }] })
      expect(messageText(sent().at(-1)!)).toContain('as plain text')
      expect(retries).toHaveLength(1)
      expect(await ask()).toMatchObject({ text, calls: [], warnings: [{ kind: 'tool-markup' }] })
    },
  )

  test('markup that is only talked about is an answer', async () => {
    const { server, ask, retries } = await connectedModel()
    server.script({ text: 'Qwen writes:\n```\n<tool_call>{"name":"Read"}</tool_call>\n```' })
    expect([(await ask()).warnings, retries]).toEqual([undefined, []])
  })
})

describe('tools from elsewhere', () => {
  const tool = (name: string, parameters: object = {}) => ({
    name,
    description: '',
    parameters: { ...parameters },
  })
  const node = { type: 'object', properties: { next: { $ref: '#/$defs/node' } }, additionalProperties: false }
  const schema = {
    $schema: 'draft',
    $defs: { node },
    properties: {
      $schema: { type: 'string', required: ['x'], properties: {} },
      list: { type: 'array' },
      tree: { $ref: '#/$defs/node', description: 'A tree' },
      either: { type: 'string', anyOf: [{ minLength: 1 }, { type: 'null' }] },
    },
  }

  test('schemas are sent plain', async () => {
    const { server, askWith } = await connectedModel()
    server.script(ok)
    await askWith({ tools: [tool('walk', schema)] })
    expect(server.requests[0]?.tools?.[0]?.function.parameters).toEqual({
      type: 'object',
      properties: {
        $schema: { type: 'string' },
        list: { type: 'array', items: {} },
        tree: { ...node, properties: { next: { type: 'object' } }, description: 'A tree' },
        either: schema.properties.either,
      },
    })
  })

  test('Gemini and Kimi get their own forms', () => {
    expect(JSON.stringify(simplifySchema(schema, 'google/gemini-3'))).not.toContain('additionalProperties')
    expect(simplifySchema(schema, 'kimi-k2')).toHaveProperty('properties.either', {
      anyOf: [{ type: 'string', minLength: 1 }, { type: 'null' }],
    })
  })

  test.each(["Invalid schema for function 'odd'", 'tools[0].function_declarations[1].parameters: bad'])(
    'the tool behind "%s" is named and left out',
    async (message) => {
      const { server, askWith } = await connectedModel()
      server.script(refusal({ message }), ok)
      const { warnings } = await askWith({ tools: [tool('Read'), tool('odd')] })
      expect(warnings).toEqual([{ kind: 'tool-refused', detail: 'odd' }])
      expect(server.requests[1]?.tools).toMatchObject([{ function: { name: 'Read' } }])
    },
  )

  test.each(protocols)('long and odd names are mapped there and back on %s', async (protocol) => {
    const { server, askWith } = await connectedModel({ protocol })
    const names = [`mcp__${'x'.repeat(70)}_a`, `mcp__${'x'.repeat(70)}_b`, '查找', '替换']
    const tools = names.map((name) => tool(name))
    server.script((request) => ({ calls: request.tools!.map((each) => call(each.function.name)) }), ok)
    const reply = await askWith({ tools })
    expect(reply.calls.map(({ name }) => name)).toEqual(names)
    await askWith({ tools, messages: [user('Go'), ...answered(reply)] })
    const replayed = server.requests[1]?.messages[2]?.tool_calls?.map((made) => made.function.name)
    expect(replayed).toEqual(server.requests[0]?.tools?.map((each) => each.function.name))
  })
})

test.each(protocols)(
  'a model known to be blind gets a note on %s, and the user is told',
  async (protocol) => {
    const { server, ask, sent, blobs } = await connectedModel({ protocol, vision: false })
    const blob = await blobs.put(Buffer.from('png'))
    server.script(ok)
    const { warnings } = await ask([
      { role: 'user', parts: [{ type: 'image', mediaType: 'image/png', blob }] },
    ])
    expect(sent()[0]?.content).toContain('cannot take images')
    expect(warnings).toMatchObject([{ kind: 'images-unseen' }])
  },
)

test.each([
  ['anthropic/claude-sonnet-4.5', [0, 7, 9]],
  ['qwen/qwen3-coder', []],
])('%s on OpenRouter has cache marks at %j', async (model, marked) => {
  const { server, ask } = await providerModel('https://openrouter.ai/api/v1', { model })
  const history: Message[] = [user('Go')]
  for (let step = 0; step < 5; step++) {
    server.script({ calls: [call('Read')] })
    history.push(...answered(await ask(history)))
  }
  const { messages } = server.requests.at(-1)!
  expect(messages.flatMap((each, at) => (JSON.stringify(each).includes('ephemeral') ? at : []))).toEqual(
    marked,
  )
})
