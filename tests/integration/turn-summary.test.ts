import { expect, test } from 'vitest'
import type { ScriptStep } from '../support/model-server'
import { FAILING_PROJECT } from '../support/repository'
import { bash, edit, undoableSession } from '../support/undo'

const fix = edit('src/add.js', 'a - b', 'a + b')
const check = bash('node --test')

async function summariesAfter(...steps: ScriptStep[]) {
  const { model, session, commands } = await undoableSession(FAILING_PROJECT)
  model.script(...steps, { text: 'All the tests pass.' })
  await session.run()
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
    'a failure of several checks on one line as shared',
    [fix, bash('cd src && node --test ../add.test.js && false')],
    [{ outcome: 'failed', isShared: true, cwd: 'src' }],
  ],
  ['a change later on the same line', [fix, bash('node --test && echo >> src/add.js')], [{ stale: true }]],
  [
    'a hidden exit status',
    [bash('echo >> src/add.js'), bash('node --test || true')],
    [{ outcome: 'unknown', exitCode: null }],
  ],
])('the summary shows %s', async (_, steps, checks) => {
  expect(await summariesAfter(...steps)).toMatchObject([
    { fileCount: 1, files: [{ status: 'modified' }], checks },
  ])
})

test('a turn that leaves the files as they were has no summary', async () => {
  expect(await summariesAfter(check, fix, edit('src/add.js', 'a + b', 'a - b'))).toEqual([])
})

test('a turn that only destroyed unrecorded data has a summary that names it', async () => {
  const steps = [
    bash('echo data/ > .gitignore; mkdir data; touch data/x'),
    bash('rm -r data'),
    bash('rm .gitignore'),
  ]
  expect(await summariesAfter(...steps)).toMatchObject([
    { fileCount: 0, unrecorded: [expect.stringMatching(/data$/)] },
  ])
})
