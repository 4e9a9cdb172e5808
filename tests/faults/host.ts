// The process that is killed, and the one that starts after it.
import assert from 'node:assert/strict'
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs'
import path from 'node:path'
import { processesAt } from './leftovers'
import { MERGES } from './merges'
import { armSwitch } from './switch'
import { TURNS } from './turns'
import { type App, damageIn, placesIn, type Scenario, startApp, untilNone } from './world'

const SCENARIOS: Record<string, Scenario> = { ...TURNS, ...MERGES }
const [task, folder = '', name = '', fatal] = process.argv.slice(2)
const places = placesIn(folder)

async function play(scenario: Scenario) {
  mkdirSync(places.home)
  scenario.arrange(places)
  const app = await startApp(places)
  await scenario.prepare?.(app)
  const passed = await armSwitch(folder, fatal)
  await scenario.play(app)
  writeFileSync(path.join(folder, 'points'), JSON.stringify(passed))
  await app.close()
}

async function assertReopens(app: App) {
  if (!existsSync(app.shown)) return
  const shown = readFileSync(app.shown, 'utf8').trim().split('\n')
  const entries = await app.log()
  const lost = shown.filter((id) => !entries.some((entry) => entry.id === id))
  assert.deepEqual(lost, [], 'entries were lost')
}

async function recover(scenario: Scenario) {
  // A git command outlives the engine by an instant, which is less than a person takes to start it again.
  await untilNone(() =>
    processesAt(places.home).flatMap(({ program }) => (program === 'git' ? 'git runs on' : [])),
  )
  const orphans = processesAt(places.home).map(({ pid }) => pid)
  const app = await startApp(places)
  try {
    await untilNone(() =>
      processesAt(places.home).flatMap(({ pid, program }) =>
        orphans.includes(pid) ? `${program} is left` : [],
      ),
    )
    await untilNone(() => damageIn(path.dirname(places.root)), 3)
    await assertReopens(app)
    await scenario.recover(app)
    assert.deepEqual(damageIn(path.dirname(places.root)), [])
  } finally {
    await app.close()
  }
}

try {
  if (task === 'list') writeFileSync(path.join(folder, 'scenarios'), JSON.stringify(Object.keys(SCENARIOS)))
  else await (task === 'play' ? play : recover)(SCENARIOS[name]!)
  process.exit(0)
} catch (error) {
  console.error(error instanceof assert.AssertionError ? error.message : error)
  process.exit(1)
}
