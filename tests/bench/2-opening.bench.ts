import { setTimeout as delay } from 'node:timers/promises'
import { test } from '../e2e/app'
import { commitAll } from '../support/repository'
import { median, ms, ratio, report } from './figures'
import { openSession, storeSession } from './stored-sessions'

const RUNS = 9

test('opening', async ({ home, project, launch }) => {
  commitAll(project)
  const sessions = [storeSession(home, project, 'Short', 100), storeSession(home, project, 'Long', 10_000)]
  const resting = storeSession(home, project, 'Resting', 4)
  const app = await launch({ args: [project, '--trust'] })
  await app.message.waitFor()

  const times: number[][] = [[], []]
  for (let run = 0; run < RUNS; run++) {
    for (const [index, session] of sessions.entries()) {
      // A session that is left is closed, so each opening reads its log again.
      await openSession(app, resting)
      await delay(400)
      times[index]!.push(await openSession(app, session))
      await delay(400)
    }
  }
  const [short, long] = times.map(median) as [number, number]
  report('Opening 10,000 messages', ratio(long, short, ms), 'Twice 100 messages', long <= 2 * short)
})
