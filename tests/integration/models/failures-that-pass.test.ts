import { expect, test } from 'vitest'
import { classifyEmbeddedError, classifyHttpError } from '../../../src/main/models/request/classify'
import { Retries, RETRY_DELAYS } from '../../../src/main/models/request/retries'
import { startSession } from '../../support/engine'
import { call, type ChatRequest } from '../../support/model-server'
import { answered, connectedModel, failureFrom, user } from '../../support/remote-model'
import { done } from '../../support/steps'

const refusal = (status: number, message: string, code?: string) => ({
  status,
  body: { error: { message, code } },
})
const classify = (status: number, message: string, code?: string) =>
  classifyHttpError(status, new Headers(), JSON.stringify(refusal(status, message, code).body))

const OVER_QUOTA = 'You exceeded your current quota, please check your plan and billing details.'
const QWEN = `${OVER_QUOTA} For details, see: https://help.aliyun.com/zh/model-studio/error-code#token-limit`

test.for([
  [QWEN, 'rate-limit'],
  ['Allocated quota exceeded, please increase your quota limit.', 'rate-limit'],
  [`${OVER_QUOTA} Try again in 40s.`, 'rate-limit'],
  [OVER_QUOTA, 'quota'],
  [`${OVER_QUOTA} Try again in 9 hours.`, 'quota'],
  ['Free allocated quota exceeded.', 'quota'],
  ['month allocated quota exceeded.', 'quota'],
] as const)('insufficient_quota with "%s" is of the kind %s', ([message, kind]) => {
  expect(classify(429, message, 'insufficient_quota').kind).toBe(kind)
  expect(classifyEmbeddedError({ message, code: 'insufficient_quota' }).kind).toBe(kind)
})

test('a quota for each minute is waited out, even on the first request', () => {
  const retries = new Retries(RETRY_DELAYS, 0)
  const waits = Array.from({ length: 20 }, () => retries.next(classify(429, QWEN, 'insufficient_quota')) ?? 0)
  expect(waits.reduce((sum, wait) => sum + wait)).toBeGreaterThan(60_000)
  expect(waits.at(-1)).toBe(0)
})

test.for([
  ['Try again in 40s', 40_000],
  ['Limit 30000, Used 29000. Please try again in 1m26.5s. Visit the console.', 86_500],
  ['Please try again in 7h12m0s.', 25_920_000],
  ['Please try again in 20ms.', 1000],
  ['Please retry after 1500 milliseconds', 1500],
  ['Please retry after 6 seconds.', 6000],
  ['Please retry in 30.25s.', 30_250],
  ['Please wait 2 minutes, 5 seconds before retrying.', 125_000],
  ['请求过于频繁，请 20 秒后重试', 20_000],
  ['Limit: 60 requests in 60s. Try again later.', undefined],
  ['Try again in 2 months.', undefined],
] as const)('the wait in "%s" is read', ([message, ms]) => {
  expect(classify(429, message).details.afterMs).toBe(ms)
})

test.for([
  ['MiniMax', 'invalid params, context window exceeds limit (2013)', undefined],
  ['xAI', "This model's maximum prompt length is 131072 but the request contains 140000 tokens.", 131_072],
  ['Groq', 'Please reduce the length of the messages or completion.', undefined],
  ['Mistral', 'Prompt contains 40000 tokens, too large for model with 32768 maximum context length', 32_768],
  ['Together', "The input (9000 tokens) is longer than the model's context length (8192 tokens).", 8192],
  [
    'Together',
    'Input validation error: `inputs` tokens + `max_new_tokens` must be <= 4097. Given: 5000',
    4097,
  ],
  ['LiteLLM', 'litellm.ContextWindowExceededError: litellm.BadRequestError', undefined],
  ['LiteLLM', "Requested token count exceeds the model's maximum context length of 131072 tokens", 131_072],
  ['Bedrock', 'The model returned the following errors: Input is too long for requested model.', undefined],
  ['Cerebras', 'Please reduce the length of the messages. Current length is 9000 while limit is 8192', 8192],
  ['Copilot', 'prompt token count of 130000 exceeds the limit of 128000', 128_000],
  ['vLLM', 'The prompt (length 5000) is longer than the maximum model length of 4096.', 4096],
] as const)('an overflow is known in the words of %s', ([, message, contextWindow]) => {
  expect(classify(400, message)).toMatchObject({ kind: 'overflow', details: { contextWindow } })
})

test('Bedrock’s throttling and a long field are no overflow', () => {
  expect(classify(500, 'Too many tokens, please wait before trying again.').kind).toBe('server')
  expect(classify(400, "Invalid 'tools[0].name': string too long.").kind).toBe('rejected')
})

const SHORT_OF_CREDIT = 'This request requires more credits, or fewer max_tokens.'
const affords = (tokens: number) =>
  refusal(402, `${SHORT_OF_CREDIT} You requested up to 65536 tokens, but can only afford ${tokens}.`)
const capOf = ({ responses, anthropic, ...chat }: ChatRequest & Record<string, any>) =>
  (responses as any)?.max_output_tokens ?? anthropic?.max_tokens ?? chat.max_tokens

test.for(['chat', 'responses', 'messages'] as const)(
  'short credit lowers the cap for one request on %s',
  async (protocol) => {
    const { server, ask } = await connectedModel({ protocol })
    server.script(affords(10_000), affords(5000), done, done)
    await ask()
    await ask()
    const caps = server.requests.map(capOf)
    expect(caps).toEqual([caps[0], 9000, 4500, caps[0]])
  },
)

test('credit for next to nothing is out of credit, and smaller caps are not tried for ever', async () => {
  const { server, ask } = await connectedModel()
  server.script(affords(200))
  expect(await failureFrom(ask())).toMatchObject({ kind: 'quota' })
  server.script(...Array.from({ length: 9 }, () => refusal(402, SHORT_OF_CREDIT)))
  expect(await failureFrom(ask())).toMatchObject({ kind: 'quota' })
  expect(server.requests.map(capOf)).toEqual([undefined, undefined, 8192, 4096, 2048, 1024])
})

test('the user’s output cap goes with every request', async () => {
  const { model, commands, session } = await startSession()
  const options = { overrides: { 'test-model': { maxOutputTokens: 3000 } } }
  await commands['model.save']({ baseUrl: model.url, model: 'test-model', options })
  model.script(done, { text: 'A summary.' })
  await session.run()
  await commands['context.compact']({ ...session.at, focus: '' })
  expect(model.requests.map(capOf)).toEqual([3000, 3000])
})

test.for([
  refusal(400, "Unexpected role 'user' after role 'tool'", '3230'),
  refusal(
    500,
    'After the optional system message, conversation roles must alternate user and assistant roles',
  ),
])('a server that refuses a message straight after a result gets a reply between them', async (refused) => {
  const { server, ask, sent } = await connectedModel()
  server.script({ calls: [call('Read')] }, refused, done, done)
  const history = [user('Hello'), ...answered(await ask()), user('Stop, do this instead')]
  await ask(history)
  await ask(history)
  expect(server.requests).toHaveLength(4)
  expect(sent().map(({ role }) => role)).toEqual(['user', 'assistant', 'tool', 'assistant', 'user'])
})
