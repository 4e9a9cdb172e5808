import { existsSync } from 'node:fs'
import path from 'node:path'
import { expect, test } from 'vitest'
import { until } from '../../support/engine'
import { byTask, one } from '../../support/extensions'
import type { ScriptStep } from '../../support/model-server'
import { commitAll, FAILING_PROJECT } from '../../support/repository'
import { writeFiles } from '../../support/scratch'
import { done } from '../../support/steps'
import { bash, edit, undoableSession } from '../../support/undo'

const fix = edit('src/add.js', 'a - b', 'a + b')
const check = bash('node --test')
const delegate = (more = {}) => one('Agent', { description: 'Help', prompt: 'Help', ...more })

async function summariesAfter(...steps: ScriptStep[]) {
  const started = await undoableSession(FAILING_PROJECT)
  started.model.script(...steps, { text: 'All the tests pass.' })
  return summariesOfTurn(started)
}

async function summariesOfTurn({ session, commands }: Awaited<ReturnType<typeof undoableSession>>) {
  await session.run('Go')
  const { order, byId } = (await commands['session.subscribe'](session.at)).transcript
  return order.map((id) => byId[id]!).filter((row) => row.kind === 'summary')
}

test.each<[string, ScriptStep[], object[]]>([
  ['no check, whatever the model says', [fix], []],
  [
    'the latest run of a check',
    [check, fix, check],
    [{ kind: 'tests', outcome: 'passed', exitCode: 0, stale: false }],
  ],
  ['a failing check', [edit('src/add.js', 'a - b', 'a * b'), check], [{ outcome: 'failed', exitCode: 1 }]],
  [
    'a check that ran before the last edit',
    [fix, check, bash('echo >> src/add.js')],
    [{ outcome: 'passed', stale: true }],
  ],
  [
    'a check’s own status where another part of the line fails',
    [fix, bash('cd src && node --test ../add.test.js && false')],
    [{ outcome: 'passed', exitCode: 0, cwd: 'src' }],
  ],
  ['a change later on the same line', [fix, bash('node --test && echo >> src/add.js')], [{ stale: true }]],
  [
    'an exit status that the line hides',
    [bash('echo >> src/add.js'), bash('node --test || true')],
    [{ outcome: 'failed', exitCode: 1 }],
  ],
  [
    'a subagent’s latest run in place of an earlier one',
    [check, delegate(), check, fix, check, done],
    [{ outcome: 'passed', stale: false }],
  ],
  [
    'a subagent’s check that ran before the last edit',
    [delegate(), check, done, fix],
    [{ outcome: 'failed', stale: true }],
  ],
])('the summary shows %s', async (_, steps, checks) => {
  expect(await summariesAfter(...steps)).toMatchObject([
    { fileCount: 1, files: [{ status: 'modified' }], checks },
  ])
})

test('a subagent’s check is stale if the files were edited while it ran', async () => {
  const started = await undoableSession(FAILING_PROJECT)
  const hasBegun = () => existsSync(path.join(started.root, 'begun'))
  const waits = [
    "const fs = require('fs')",
    "fs.writeFileSync('begun', '')",
    "setInterval(() => fs.existsSync('may-end') && process.exit(), 20)",
  ]
  writeFiles(started.root, { 'waits.cjs': waits.join('\n') })
  const letEnd = async () => {
    writeFiles(started.root, { 'may-end': '' })
    return done
  }
  started.model.script(
    ...byTask({
      Go: [delegate({ run_in_background: true }), () => until(hasBegun).then(() => fix), letEnd, done],
      Help: [bash('node --test waits.cjs'), done],
    }),
  )
  expect(await summariesOfTurn(started)).toMatchObject([{ checks: [{ outcome: 'passed', stale: true }] }])
})

test('a check in a subagent’s own worktree is not the turn’s', async () => {
  const started = await undoableSession(FAILING_PROJECT)
  commitAll(started.root)
  started.model.script(fix, delegate({ isolation: 'worktree' }), check, done, done)
  expect(await summariesOfTurn(started)).toMatchObject([{ checks: [] }])
  expect(started.session.results().at(-1)).toMatchObject({ details: { steps: 1 } })
})

test('a turn that leaves the files as they were has no summary', async () => {
  expect(await summariesAfter(check, fix, edit('src/add.js', 'a + b', 'a - b'))).toEqual([])
})

// Only Linux allows a name that is not UTF-8.
test.skipIf(process.platform !== 'linux')(
  'a turn that only destroyed unrecorded data has a summary that names it',
  async () => {
    const steps = [bash('touch data$(printf "\\377")'), bash('rm data*')]
    expect(await summariesAfter(...steps)).toMatchObject([
      { fileCount: 0, unrecorded: [expect.stringContaining('data')] },
    ])
  },
)
