import { expect, test } from 'vitest'
import type { Entry } from '#contract/entries'
import { readVerdict } from '#contract/turn-summary'
import type { CheckRun } from '#contract/verdict'

const link = { id: '', parent: null, at: 0 }
const ran = (command: string, outcome: CheckRun['outcome'], more: Partial<CheckRun> = {}) => ({
  type: 'checks',
  callId: '',
  runs: [{ kind: 'tests', command, cwd: '', outcome, exitCode: 0, isShared: false, stale: false, ...more }],
})
const file = (digit: string) => ({ kind: 'file', hash: digit.repeat(64), mode: 0o644 })
const change = (from: string, to: string) => ({
  type: 'changes',
  callId: '',
  by: 'tool',
  files: [{ path: '/a.js', before: file(from), after: file(to) }],
  gaps: [],
})
const edit = change('1', '2')
const requires = (...commands: string[]) => ({ type: 'required-checks', commands })
const lostTest = {
  type: 'audit',
  tests: [{ path: 'a.test.js', change: 'removed', tests: [] }],
  checkFiles: [],
}
/** As the released version logged a command. */
const oldCall = (command: string, exitCode: number) => [
  { type: 'assistant', calls: [{ id: 'c', name: 'Bash', arguments: JSON.stringify({ command }) }] },
  { type: 'result', callId: 'c', details: { kind: 'command', ended: 'exit', exitCode } },
]

/** A command that changes a file which no fingerprint covers. */
const changesIgnoredFile = (command: string, ...checks: string[]) => [
  { type: 'assistant', calls: [{ id: 'c', name: 'Bash', arguments: JSON.stringify({ command }) }] },
  { ...edit, callId: 'c', by: 'command' },
  {
    type: 'result',
    callId: 'c',
    details: { kind: 'command', checks: checks.flatMap((one) => ran(one, 'passed', { files: 'f' }).runs) },
  },
]

test.each<[string, string, string[]]>([
  ["sed -i 's/a/b/' .env", 'unchecked', []],
  ['cp .env.example .env && npx eslint .', 'unchecked', ['npx eslint .']],
  ['npm test && echo B=2 >> .env', 'unchecked', ['npm test']],
  ['echo B=2 >> .env && npm test', 'passed', ['npm test']],
  ['npm run build', 'passed', ['npm run build']],
])('after a pass, an ignored file changed by "%s" leaves the verdict %s', (command, status, checks) => {
  const entries = [ran('npm test', 'passed', { files: 'f' }), ...changesIgnoredFile(command, ...checks)]
  const linked = entries.map((entry) => ({ ...link, ...entry }) as Entry)
  expect(readVerdict(linked, { files: 'f', required: ['npm test'] }).status).toBe(status)
})

test.each<[string, string, object[]]>([
  ['no check', 'unchecked', [edit]],
  [
    'a pass before an edit that was taken back',
    'passed',
    [ran('npm test', 'passed'), edit, change('2', '1')],
  ],
  ['a failure before the last edit', 'unchecked', [ran('npm test', 'failed'), edit]],
  [
    'passing tests and a linter that is not installed',
    'passed',
    [ran('npm test', 'passed'), ran('ruff check', 'unknown', { kind: 'lint', exitCode: 127 })],
  ],
  ['a failure beside a pass', 'failed', [ran('npm test', 'passed'), ran('eslint .', 'failed')]],
  [
    'a filtered pass after a full failure',
    'unchecked',
    [ran('npm test', 'failed'), edit, ran('npm test -- a.js', 'passed')],
  ],
  [
    'a full pass after a filtered failure',
    'passed',
    [ran('npx jest a.js', 'failed'), edit, ran('npm test', 'passed')],
  ],
  [
    'a pass, and the same check cut short',
    'passed',
    [ran('npm test', 'passed'), ran('npm test', 'unknown', { exitCode: null })],
  ],
  [
    'a build in place of the required tests',
    'unchecked',
    [requires('npm test'), ran('npm run build', 'passed')],
  ],
  [
    'a required check in another spelling',
    'passed',
    [requires('npm test'), ran('CI=1 npm run test', 'passed')],
  ],
  [
    'a required check with a variable of its own',
    'unchecked',
    [requires('npm test'), ran('SKIP=1 npm test', 'passed')],
  ],
  ['a pass in another copy', 'unchecked', [ran('npm test', 'passed', { cwd: '/copy', isOutside: true })]],
  ['a run of no tests', 'unchecked', [ran('npm test', 'passed', { ranNoTests: true })]],
  [
    'an accepted run of no tests',
    'passed',
    [ran('npm test', 'passed', { ranNoTests: true }), { type: 'accepted' }],
  ],
  ['a pass with a removed test', 'unchecked', [ran('npm test', 'passed'), lostTest]],
  [
    'a pass on other files than a later one',
    'unchecked',
    [ran('npm test', 'passed', { files: 'a' }), ran('tsc', 'passed', { files: 'b' })],
  ],
  ['an old log’s plain pass', 'passed', oldCall('cd app && npm test 2>&1', 0)],
  ['an old log’s plain failure', 'failed', oldCall('npm test', 1)],
  ['an old log’s pipe', 'unchecked', oldCall('npm test | tail', 0)],
])('%s is %s', (_, status, bodies) => {
  expect(readVerdict(bodies.map((body) => ({ ...body, ...link }) as Entry)).status).toBe(status)
})
