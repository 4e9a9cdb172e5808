import { expect, onTestFinished, test, vi } from 'vitest'
import { RequestError } from '../../../src/main/models/request/request-error'
import { readOutageMs, Retries, RETRY_DELAYS } from '../../../src/main/models/request/retries'
import { startCoppice } from '../../support/command-line'
import { environmentOf, makeWorld, startEngine, startSession, until } from '../../support/engine'
import { call, lastResult, type Step } from '../../support/model-server'
import { strictServer } from '../../support/remote-model'
import { bash, done } from '../../support/steps'

const list = { calls: [call('LS')] }
const refusal = (status: number, error: object = {}, waitMs = 1): Step => ({
  status,
  headers: { 'retry-after-ms': `${waitMs}` },
  body: { error: { message: 'Not now.', ...error } },
})
const allow = { text: '{"decision":"allow"}' }

/** The seconds since the first failure at which each further attempt is made. */
function attemptTimes(fault: RequestError, outageMs: number): number[] {
  vi.useFakeTimers({ toFake: ['performance'] })
  onTestFinished(() => void vi.useRealTimers())
  const retries = new Retries(RETRY_DELAYS, outageMs)
  const times: number[] = []
  for (let wait = retries.next(fault); wait !== null; wait = retries.next(fault)) {
    vi.advanceTimersByTime(wait)
    times.push(retries.elapsedMs / 1000)
  }
  return times
}

test.each(['unreachable', 'server', 'rate-limit', 'incomplete'] as const)(
  'an endpoint that is %s is tried for half an hour, at least every 15 seconds',
  (kind) => {
    const times = attemptTimes(new RequestError(kind, 'down'), readOutageMs({}))
    expect(times.at(-1)).toBe(1800)
    expect(Math.max(...times.map((time, index) => time - (times[index - 1] ?? 0)))).toBeLessThan(15.01)
    expect(times.find((time) => time > 20)).toBeLessThan(25)
    expect(times.length).toBeLessThan(150)
  },
)

test.each([
  [
    'a long Retry-After is honoured while it fits',
    new RequestError('rate-limit', '', { afterMs: 700_000 }),
    2,
  ],
  [
    'a request over the whole allowance is not waited for',
    new RequestError('rate-limit', 'Request too large'),
    4,
  ],
  ['a bad key is not retried', new RequestError('auth', ''), 0],
  ['no credit is not retried', new RequestError('quota', ''), 0],
])('%s', (_, fault, count) => {
  expect(attemptTimes(fault, 1800_000)).toHaveLength(count)
})

test('a Retry-After of zero does not make a flood of requests', () => {
  expect(attemptTimes(new RequestError('server', '', { afterMs: 0 }), 20_000).length).toBeLessThan(15)
})

test('a retry time that is no number is named', () => {
  expect(() => readOutageMs({ COPPICE_RETRY_SECONDS: '30m' })).toThrow('COPPICE_RETRY_SECONDS')
})

test('a task continues when its endpoint comes back, and a new subscriber sees the wait', async () => {
  const { model, session, commands } = await startSession()
  model.script(done)
  await session.run()
  await model.close()
  await session.send('Go on')
  await until(() => session.state().retry?.attempt === 3)
  const { state } = await commands['session.subscribe'](session.at)
  expect(state.retry).toMatchObject({ failure: { kind: 'unreachable' }, until: expect.any(Number) })
  ;(await strictServer({ port: model.port })).script(done)
  expect((await session.idle()).outcome).toBe('done')
  expect(session.state().retry).toBeNull()
})

test('an endpoint that has never answered fails at once', async () => {
  const { model, session } = await startSession()
  await model.close()
  expect(await session.run()).toMatchObject({ outcome: 'failed', failure: { kind: 'unreachable' } })
})

test('-p says that it waits, and gives up when the retry time has passed', async () => {
  const world = { ...(await makeWorld()), variables: { COPPICE_RETRY_SECONDS: '1' } }
  world.model.script(list, ...Array<Step>(4).fill({ status: 503, body: 'Down' }))
  const run = startCoppice(['-p', 'Go', '--trust'], { cwd: world.root, env: environmentOf(world) })
  const { code, stderr } = await run.finished
  expect(stderr).toContain('HTTP 503: Down. Trying again in 1 s')
  expect(code).toBe(1)
  expect(world.model.requests.length).toBeLessThan(5)
})

test('auto mode’s judge waits for the endpoint, and the call then runs', async () => {
  const { model, session } = await startSession({}, { permissionMode: 'auto' })
  model.script(bash('node -p 6*7'), refusal(503), refusal(429), refusal(503), allow, done)
  expect((await session.run()).outcome).toBe('done')
  expect(session.entries('approval')).toMatchObject([{ decision: 'once', by: 'auto' }])
})

test('an outage that outlasts the wait is no block, and does not pause auto mode', async () => {
  const world = await makeWorld()
  const session = await (await startEngine(world, { permissionMode: 'auto' })).open()
  const unjudged = [1, 2, 3].flatMap((one) => [bash(`node -p ${one}`), refusal(503, {}, 7200_000)])
  world.model.script(...unjudged, bash('node -p 4'), allow, done)
  expect((await session.run()).outcome).toBe('done')
  expect(lastResult(world.model.requests[2]!)).toContain('was not blocked')
  expect(session.entries('approval')).toMatchObject([{ decision: 'once', by: 'auto' }])
})

test.each([
  [
    'a subagent',
    'bypassPermissions',
    { calls: [call('Agent', { description: 'Look', prompt: 'Look', subagent_type: 'Explore' })] },
  ],
  ['the judge', 'auto', bash('node -p 1')],
] as const)('the wait of %s shows in the session, and Stop ends it', async (_, permissionMode, step) => {
  const { model, session, commands } = await startSession({}, { permissionMode })
  model.script({ calls: [...step.calls] }, refusal(429, {}, 200_000))
  await session.send('Go')
  expect((await until(() => session.state().retry)).failure.kind).toBe('rate-limit')
  await commands['session.stop'](session.at)
  expect((await session.idle()).outcome).toBe('stopped')
  expect([session.state().retry, session.entries('approval')]).toEqual([null, []])
})
