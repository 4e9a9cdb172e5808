import { setTimeout as delay } from 'node:timers/promises'
import { test } from '../e2e/app'
import { call } from '../support/model-server'
import { commitAll } from '../support/repository'
import { writeFiles } from '../support/scratch'
import { mb, ms, percentile, ratio, report } from './figures'
import { memoryOf, typeUntil, watchStalls } from './gauges'
import { replyText, storeSession } from '../support/stored-sessions'
import { openSession } from './open-session'

const SESSIONS = 8
const TOKENS_A_SECOND = 200
const KEYS = 200
/** About five seconds' worth, at four characters a token. */
const TOKENS = Array.from({ length: 12 }, (_, number) => replyText(number))
  .join('\n\n')
  .match(/.{1,4}/gs)!

test('streaming', async ({ home, project, launch, model }) => {
  writeFiles(project, { 'notes.txt': 'A note\n'.repeat(50) })
  commitAll(project)
  const sessions = Array.from({ length: SESSIONS - 1 }, (_, number) =>
    storeSession(home, project, `Task ${number}`, 100),
  )
  sessions.push(storeSession(home, project, 'Long', 10_000))
  storeSession(home, project, 'Resting', 4)

  let sent = 0
  async function* tokens() {
    const start = performance.now()
    for (const [index, token] of TOKENS.entries()) {
      const wait = start + (index * 1000) / TOKENS_A_SECOND - performance.now()
      if (wait > 0) await delay(wait)
      sent++
      yield token
    }
  }
  // Each reply ends in a call, so that logging and the next request are measured too.
  const reply = () => ({
    text: tokens(),
    calls: [call('Read', { file_path: 'notes.txt', limit: model.requests.length })],
  })
  model.script(...Array.from({ length: 400 }, () => reply))

  const app = await launch({ args: [project, '--trust'] })
  await app.message.waitFor()
  await delay(3000)
  const idle = await memoryOf(app)
  for (const session of sessions) {
    await openSession(app, session)
    await app.send('Go on')
    await app.page.locator('.row-assistant[aria-busy]').waitFor()
  }

  const longestStall = await watchStalls(app)
  const [start, sentBefore] = [performance.now(), sent]
  const keyTime = percentile(await typeUntil(app, (keys) => keys === KEYS), 0.95)
  const rate = ((sent - sentBefore) * 1000) / (performance.now() - start) / SESSIONS
  const stall = await longestStall()
  const busy = await memoryOf(app)

  // The pauses between replies count, so a slow app is sent less.
  report('Tokens a second in each of 8 sessions', rate.toFixed(0), '200, less pauses: over 180', rate > 180)
  report('Key to paint under 8 streams, 95th percentile', ms(keyTime), 'Under 50 ms', keyTime < 50)
  report('Longest stall of main under 8 streams', ms(stall), '50 ms', stall <= 50)
  report('Memory under 8 streams', ratio(busy, idle, mb), 'Twice the idle app', busy <= 2 * idle)
})
