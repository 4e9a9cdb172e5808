import { execFile } from 'node:child_process'
import { createRequire } from 'node:module'
import path from 'node:path'
import { promisify } from 'node:util'
import { TrustStore } from '../../src/main/settings/trust'
import { StoragePaths } from '../../src/main/system/storage/paths'
import { APP_FOLDER, test } from '../e2e/app'
import { commitAll } from '../support/repository'
import { median, ms, ratio, report } from './figures'
import { storeSession } from '../support/stored-sessions'

const WARM_UPS = 3
const RUNS = 15

test('launch', async ({ home, project, environment }) => {
  commitAll(project)
  storeSession(home, project, 'Short', 100)
  await new TrustStore(new StoragePaths({ HOME: home, USERPROFILE: home }).own('trust.json'), () => {}).trust(
    project,
  )
  const electron: string = createRequire(import.meta.url)('electron')
  const switches = process.getuid?.() === 0 ? ['--no-sandbox'] : []
  const probe = ['-r', path.join(import.meta.dirname, 'launch-probe.cjs')]
  const time = async (...args: string[]) => {
    const start = Date.now()
    const options = { env: environment, timeout: 60_000 }
    const { stdout } = await promisify(execFile)(electron, [...switches, ...probe, ...args], options)
    return Number(/usable at (\d+)/.exec(stdout)![1]) - start
  }

  await time(APP_FOLDER, project)
  const empty: number[] = []
  const own: number[] = []
  const waiting: number[] = []
  for (let run = 0; run < WARM_UPS + RUNS; run++) {
    empty.push(await time(path.join(import.meta.dirname, 'empty-window.cjs')))
    own.push(await time(APP_FOLDER))
    waiting.push(await time(APP_FOLDER, project, '--continue'))
  }
  const [app, base] = [median(own.slice(WARM_UPS)), median(empty.slice(WARM_UPS))]
  report(
    'Launch to a usable message box',
    `${ratio(app, base, ms)} (with \`--continue\`, ${ms(median(waiting.slice(WARM_UPS)))})`,
    '1.5 times an empty window',
    app <= 1.5 * base,
  )
})
