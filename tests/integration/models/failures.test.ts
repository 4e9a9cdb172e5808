import { describe, expect, onTestFinished, test, vi } from 'vitest'
import { RETRY_DELAYS } from '../../../src/main/models/request/retries'
import { call, type Step } from '../../support/model-server'
import { chunk, connectedModel, failureFrom } from '../../support/remote-model'

const ok = { text: 'Done.' }
const error = (status: number, fields: object, headers?: Step['headers']): Step => ({
  status,
  headers,
  body: { error: { message: 'No.', ...fields } },
})

/** How a request ends when the server answers every attempt alike. */
async function outcomeOf(step: Step, key?: string) {
  const { server, ask } = await connectedModel({ key })
  server.script(step, step, step)
  return { ...(await failureFrom(ask())), attempts: server.requests.length }
}

/** A `fetch` whose connection fails where the server's response ends. */
const fetchThenReset: typeof fetch = async (url, init) => {
  const bytes = [new Uint8Array(await (await fetch(url, init)).arrayBuffer())]
  const pull = (output: ReadableStreamDefaultController) =>
    bytes.length > 0 ? output.enqueue(bytes.pop()) : output.error(new Error('reset'))
  return new Response(new ReadableStream({ pull }))
}

describe('unfinished streams', () => {
  test('a stream without a finish reason is retried, and its text and calls are void', async () => {
    const { server, ask, retries } = await connectedModel()
    server.script({ text: 'Half', calls: [call('Write')], drop: true }, ok)
    expect(await ask()).toMatchObject({ text: 'Done.', calls: [] })
    expect(retries).toMatchObject([{ attempt: 1, failure: { kind: 'incomplete' } }])
  })

  test.each([
    ['[DONE] alone', [chunk({ content: 'Half' }, ''), '[DONE]']],
    ['half an event', [Buffer.from('data: {"choices":[{"del')]],
    ['nothing', []],
  ])('%s does not finish a reply', async (_, chunks) => {
    expect(await outcomeOf({ chunks })).toMatchObject({ kind: 'incomplete', attempts: 3 })
  })

  test('a broken connection is retried before the finish reason, and harmless after it', async () => {
    const { server, ask, retries } = await connectedModel({ fetch: fetchThenReset })
    server.script({ text: 'Half', drop: true }, { chunks: [chunk({ content: 'Whole' }, 'stop')] })
    expect((await ask()).text).toBe('Whole')
    expect(retries).toMatchObject([{ failure: { detail: expect.stringContaining('reset') } }])
  })

  test('a server that dies in the middle of a reply is reported', async () => {
    const { server, ask, retries } = await connectedModel()
    server.script({ text: 'Half', hang: true })
    const failure = await failureFrom(ask(undefined, { delta: () => void server.close() }))
    expect([retries[0]?.failure.kind, failure.kind]).toEqual(['incomplete', 'unreachable'])
  })

  test('Stop gives the text so far, and no calls', async () => {
    const { server, ask, stop } = await connectedModel()
    server.script({ reasoning: 'Hm', text: 'Half', calls: [call('Write')], hang: true })
    const reply = await ask(undefined, { delta: ({ calling }) => calling && stop.abort() })
    expect(reply).toMatchObject({ text: 'Half', reasoning: 'Hm', calls: [], finish: 'interrupted' })
  })

  test('Stop before the first byte closes the connection, and nothing more is sent', async () => {
    let signal: AbortSignal | null | undefined
    const { server, ask, stop } = await connectedModel({
      fetch: (url, init) => {
        signal = init?.signal
        return fetch(url, init)
      },
    })
    server.script(() => new Promise(() => stop.abort()))
    expect(await ask()).toMatchObject({ text: '', finish: 'interrupted' })
    expect(signal?.aborted).toBe(true)
    expect((await ask()).finish).toBe('interrupted')
    expect(server.requests).toHaveLength(1)
  })

  test('a finished reply does not wait for a server that keeps the stream open', async () => {
    vi.useFakeTimers({ toFake: ['setTimeout', 'clearTimeout'] })
    onTestFinished(() => void vi.useRealTimers())
    const { server, ask } = await connectedModel()
    server.script({ chunks: [chunk({ content: 'Whole' }, 'stop')], hang: true })
    const reply = await ask(undefined, { delta: () => setImmediate(() => vi.advanceTimersByTime(5000)) })
    expect(reply).toMatchObject({ text: 'Whole', finish: 'complete' })
  })

  test.each([
    ['before', () => new Promise<Step>(() => {})],
    ['after', () => ({ text: 'Half', hang: true })],
  ])('a stall %s the headers is retried once', async (_, step) => {
    const { server, ask, retries } = await connectedModel({ idleMs: 100 })
    server.script(step, step)
    expect((await failureFrom(ask())).detail).toContain('sent nothing')
    expect(retries).toHaveLength(1)
  })
})

describe('errors', () => {
  test('an error inside a stream is retried without the partial output', async () => {
    const { server, ask, retries } = await connectedModel()
    const broken = { error: { code: 502, message: 'upstream went away' }, ...chunk({ content: '' }, 'error') }
    server.script({ chunks: [chunk({ content: 'Half' }), broken] }, ok)
    expect((await ask()).text).toBe('Done.')
    expect(retries).toMatchObject([{ failure: { kind: 'server', detail: 'upstream went away' } }])
  })

  test.each([
    [{ error: { code: 402, message: 'pay' } }, 'quota', 1],
    [{ error: { code: 429, message: 'slow down' } }, 'rate-limit', 3],
    [{ error: { code: 400, message: 'maximum context length is 8' } }, 'overflow', 1],
    [{ error: 'runner crashed' }, 'server', 3],
    [{ object: 'error', message: 'bad', code: 400 }, 'rejected', 1],
    [{ choices: [{ error: { code: 401, message: 'who?' } }] }, 'auth', 1],
    [chunk({}, 'error'), 'server', 3],
    [chunk({}, 'model_context_window_exceeded'), 'overflow', 1],
  ])('%j in a stream is %s', async (payload, kind, attempts) => {
    expect(await outcomeOf({ chunks: [payload] })).toMatchObject({ kind, attempts })
  })

  test.each([
    [429, { code: 'insufficient_quota' }, 'quota', 1],
    [429, { code: '1113' }, 'quota', 1],
    [429, { code: '1308' }, 'quota', 1],
    [402, {}, 'quota', 1],
    [429, { code: '1302' }, 'rate-limit', 3],
    [429, { status: 'RESOURCE_EXHAUSTED', message: 'You exceeded your current quota' }, 'rate-limit', 3],
    [429, { message: 'prompt too long for your tokens per minute' }, 'rate-limit', 3],
    [503, {}, 'server', 3],
    [401, {}, 'auth', 1],
    [400, { message: 'API key not valid.' }, 'auth', 1],
    [404, {}, 'not-found', 1],
    [400, {}, 'rejected', 1],
  ])('%i with %j is %s', async (status, fields, kind, attempts) => {
    expect(await outcomeOf(error(status, fields))).toMatchObject({ kind, attempts })
  })

  test.each([
    ['seconds', () => error(429, {}, { 'retry-after': '120' })],
    ['milliseconds', () => error(429, {}, { 'retry-after-ms': '120000', 'retry-after': '1' })],
    ['a date', () => error(503, {}, { 'retry-after': new Date(Date.now() + 121_000).toUTCString() })],
    ['the body', () => error(429, { details: [{ retryDelay: '120s' }] })],
  ])('a wait given in %s is honoured, and Stop ends it', async (_, step) => {
    const { server, ask, stop } = await connectedModel()
    server.script(step)
    const start = Date.now()
    let at = 0
    const reply = await ask(undefined, {
      retrying(retry) {
        at = retry.at
        setImmediate(() => stop.abort())
      },
    })
    expect(at).toBeGreaterThanOrEqual(start + 120_000)
    expect(at).toBeLessThanOrEqual(Date.now() + 122_000)
    expect(reply.finish).toBe('interrupted')
    expect(server.requests).toHaveLength(1)
  })

  test('a wait of hours is reported, not sat out', async () => {
    const outcome = await outcomeOf(error(429, {}, { 'retry-after': '7200' }))
    expect(outcome).toMatchObject({ attempts: 1, detail: expect.stringContaining('120 minutes') })
  })

  test.each([
    { code: 'context_length_exceeded' },
    { code: '1261' },
    { type: 'exceed_context_size_error', code: 500 },
    { message: 'Your input exceeds the context window' },
    { message: "This model's Maximum context length is 8 tokens" },
    { message: 'Range of input length should be [1, 8]' },
    { code: '1210', message: 'Prompt exceeds max length' },
    { message: 'Your request exceeded model token limit' },
    { message: 'The input token count (9) exceeds the maximum' },
    { message: 'prompt is too long' },
    { message: 'tokens to keep is greater than the context length' },
  ])('%j is overflow', async (fields) => {
    const outcome = await outcomeOf(error(fields.code === 500 ? 500 : 400, fields))
    expect(outcome).toMatchObject({ kind: 'overflow', attempts: 1 })
  })

  test.each([
    [[{ error: { code: 400, message: 'the real cause' } }]],
    [{ object: 'error', message: 'the real cause' }],
    [{ error: { message: 'failed', metadata: { raw: '{"error":{"message":"the real cause"}}' } } }],
    [{ error: { message: 'failed', metadata: { raw: 'the real cause' } } }],
    [{ detail: 'the real cause' }],
    ['the real cause'],
  ])('the real error is found in %j', async (body) => {
    expect((await outcomeOf({ status: 400, body })).detail).toMatch(/^HTTP 400: (failed: )?the real cause$/)
  })

  test.each([
    ['<!DOCTYPE html>\n<html>\n\n<title>Sign in</title>', 'not-a-model', 'Sign in'],
    [{ status: 'up' }, 'not-a-model', '"up"'],
    [{ error: { code: '1113', message: 'balance is empty' } }, 'quota', 'balance is empty'],
  ])('a 200 with %j is a failure', async (body, kind, words) => {
    expect(await outcomeOf({ body })).toMatchObject({
      kind,
      attempts: 1,
      detail: expect.stringContaining(words),
    })
  })

  test('a refused connection gives its cause after two quick retries', async () => {
    const { server, ask, retries } = await connectedModel()
    await server.close()
    const detail = expect.stringContaining('ECONNREFUSED')
    expect(await failureFrom(ask())).toEqual({ kind: 'unreachable', endpoint: server.url, detail })
    expect(retries.map(({ attempt }) => attempt)).toEqual([1, 2])
    expect(RETRY_DELAYS.unreachable.reduce((total, wait) => total + wait)).toBeLessThan(3000)
  })

  const key = 'sk-live-Ab3dEf6hIj9lMn0p'
  test.each([
    [key, key],
    [key, 'sk-live-********Mn0p'],
    [key, '****Mn0p'],
    [key, 'sk-...Mn0p'],
    [key, 'sk-live-Ab3d...'],
    [key, 'sk-live-Ab3dEf'],
    ['short', 'short'],
    ['0123abcd4567.EfGh89', '0123abcd4567.EfGh89'],
  ])('the key %s echoed as %s is hidden', async (given, echo) => {
    const { detail } = await outcomeOf(error(401, { message: `Bad key: ${echo}, sorry.` }), given)
    expect(detail).toBe('HTTP 401: Bad key: [key hidden], sorry.')
  })

  test('a placeholder key does not garble other errors, and long ones are cut', async () => {
    const { detail } = await outcomeOf(
      error(404, { message: `try ollama pull ${'a '.repeat(5000)}` }),
      'ollama',
    )
    expect(detail).toContain('ollama pull')
    expect(detail.length).toBeLessThan(1100)
  })
})
