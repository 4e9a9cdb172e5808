import { expect, test } from 'vitest'
import { OpenedModels } from '../../../src/main/models/catalogue/known-model'
import { findFamily } from '../../../src/main/models/families'
import { classifyHttpError } from '../../../src/main/models/request/classify'
import { Retries, RETRY_DELAYS } from '../../../src/main/models/request/retries'
import { Secrets } from '../../../src/main/system/secrets/secrets'
import { answered, chunk, connectedModel, user } from '../../support/remote-model'

const done = { text: 'Done.' }

test.each([
  [0, 429, { type: 'rate_limit_error', details: { error_code: 'enforced_spend_limit_reached' } }],
  [0, 429, { code: '1310', message: 'Weekly/Monthly Limit Exhausted.' }],
  [4, 429, { message: 'Quota exceeded for metric: free_tier_requests, limit: 0, model: gemini-3-pro' }],
  [4, 500, 'unable to load model: /models/blobs/sha256-1'],
  [4, 500, `error parsing tool call: raw='{"content":"prompt is too long'`],
  [4, 400, { code: 'tool_use_failed', message: 'Tool call validation failed' }],
  [10, 429, { message: 'Quota exceeded for metric: free_tier_requests, limit: 10' }],
])('of ten retries, %i are made after HTTP %i with %j', (count, status, error) => {
  const failure = classifyHttpError(status, new Headers(), JSON.stringify({ error }))
  const retries = new Retries(RETRY_DELAYS, 1800_000)
  const waits = Array.from({ length: 10 }, () => retries.next(failure))
  expect(waits.filter((wait) => wait !== null)).toHaveLength(count)
})

test('an outage that names a thinking model does not turn its thinking off', async () => {
  const { server, askWith } = await connectedModel({ model: 'kimi-k2-thinking', protocol: 'messages' })
  server.script({ status: 503, body: { error: { message: 'No channel for kimi-k2-thinking' } } }, done)
  await askWith({ effort: 'low' })
  expect(server.requests.at(-1)!.anthropic).toMatchObject({ thinking: { type: 'enabled' } })
})

test.each([
  'Model grok-4 does not support parameter reasoningEffort.',
  'Budget 0 is invalid. This model only works in thinking mode.',
  'Reasoning is mandatory for this endpoint and cannot be disabled.',
])('the level is left to the server after: %s', async (message) => {
  const { server, askWith } = await connectedModel()
  server.script({ status: 400, body: { error: { message } } }, done)
  await askWith({ effort: 'none' })
  expect(server.requests.map((body) => body.reasoning_effort)).toEqual(['none', undefined])
})

test('a model of no known family gets no cache key on Responses', async () => {
  const { server, askWith } = await connectedModel({ protocol: 'responses' })
  server.script(done)
  await askWith({ cacheKey: 'one-session' })
  expect(server.requests[0]!.responses).not.toHaveProperty('prompt_cache_key')
})

test('reasoning that came as a part of the content goes back as one', async () => {
  const { server, ask, sent } = await connectedModel({ model: 'mistral-small-latest' })
  const thinking = { type: 'thinking', thinking: [{ type: 'text', text: 'Add them.' }] }
  server.script({ chunks: [chunk({ content: [thinking] }), chunk({ content: 'Four.' }, 'stop')] }, done)
  await ask([user('Hello'), ...answered(await ask()), user('More')])
  expect(sent()[1]!.content).toEqual([thinking, { type: 'text', text: 'Four.' }])
})

test('the thinking budget stays the same while the output cap falls, which keeps the cache', async () => {
  const { server, askWith } = await connectedModel({ model: 'claude-haiku-4-5', protocol: 'messages' })
  server.script(done, done)
  for (const maxOutputTokens of [30_000, 28_000]) await askWith({ effort: 'high', maxOutputTokens })
  const thinking = { type: 'enabled', budget_tokens: 12_000 }
  expect(server.requests.map(({ anthropic }) => anthropic!.thinking)).toEqual([thinking, thinking])
})

test('input that turns out at the end to be cached is counted once', async () => {
  const { server, ask } = await connectedModel({ protocol: 'messages' })
  const usage = { input_tokens: 0, cache_read_input_tokens: 900, output_tokens: 2 }
  server.script({
    chunks: [
      { type: 'message_start', message: { usage: { input_tokens: 900, cache_read_input_tokens: 0 } } },
      { type: 'content_block_start', index: 0, content_block: { type: 'text', text: 'Done.' } },
      { type: 'message_delta', delta: { stop_reason: 'end_turn' }, usage },
    ],
  })
  expect((await ask()).usage).toEqual({ input: 900, cached: 900, output: 2 })
})

test('a distilled model is not of the family that taught it', () => {
  expect(findFamily('Qwen3.5-27B-Claude-4.6-Opus-Reasoning-Distilled')).toBe(findFamily('qwen3.5-27b'))
  expect(findFamily('Qwen3-14B-GPT-5.2-High-Reasoning-Distill')).toBe(findFamily('qwen3-14b'))
})

test('a gateway is not asked at every step whether it is Ollama', async () => {
  const { server, blobs } = await connectedModel()
  const paths: string[] = []
  const fetch = async (url: unknown) => {
    paths.push(new URL(String(url)).pathname)
    return new Response('', { status: 404 })
  }
  const models = new OpenedModels({ environment: {}, blobs, secrets: new Secrets(), fetch })
  const endpoint = { baseUrl: new URL(server.url).origin, key: '' }
  for (let step = 0; step < 3; step++) await models.open(endpoint, 'our-own', {}, {})
  expect(paths).toEqual(['/models', '/api/show'])
})
