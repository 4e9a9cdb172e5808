import { spawnSync } from 'node:child_process'
import { readFileSync, rmSync } from 'node:fs'
import path from 'node:path'
import fc from 'fast-check'
import { expect, test } from 'vitest'
import { planChecks } from '../../../src/main/checks/status/find'
import { parseRecord } from '../../../src/main/checks/status/record'
import { bashParser } from '../../../src/main/permissions/shell/grammar'
import { scratchFolder } from '../../support/folder'

const CHECK = 'echo "out $1"; echo "err $1" >&2; [ "$2" != read ] || cat; echo "$1" >>"$SEEN"; exit "$1"\n'

/** The bash of macOS has no `|&`. */
const hasOldBash = spawnSync('bash', ['-c', ': |& :']).status !== 0
const WITH_ERRORS = hasOldBash ? '2>&1 |' : '|&'

const check = fc
  .tuple(
    fc.constantFrom('', '', 'A=1 ', 'env B="x y" '),
    fc.constantFrom('0', '0', '1', '3', '2 read <<<text', '0 read <check.sh'),
    fc.constantFrom('', '', ' 2>&1', ' >/dev/null', ' 2>/dev/null', ' \\\n more'),
  )
  .map(([prefix, args, suffix]) => `${prefix}sh check.sh ${args}${suffix}`)
const other = fc.constantFrom(
  'true',
  'false',
  'echo "$? ${PIPESTATUS[*]} $LINENO"',
  'no-such-program',
  'no-such-folder/pytest',
  'x=$((x + 1))',
  'echo "$x"',
)
const { list } = fc.letrec<{ command: string; pipeline: string; list: string }>((tie) => ({
  command: fc.oneof(
    { maxDepth: 2, depthIdentifier: 'line' },
    { arbitrary: fc.oneof(check, check, other), weight: 3 },
    fc
      .tuple(
        fc.constantFrom(
          '( @ )',
          '{ @; }',
          'if @; then echo yes; else sh check.sh 4; fi',
          'for i in 1 2; do @; done',
          'while @; do break; done',
          'case a in a) @;; esac',
          'y=$( @ )',
          'echo "[$( @ )]"',
        ),
        tie('list'),
      )
      .map(([shape, body]) => shape.replace('@', () => body)),
    check.map((inner) => `sh -c '${inner.replace('<<<text', '</dev/null')} | cat; echo $?'`),
    check.map((inner) => `bash -ec '${inner}; echo after'`),
    fc.constant('echo "`sh check.sh 5`"'),
    fc.constant('{ sh check.sh 6 read <<END | cat\nhere $x\nEND\n}'),
  ),
  pipeline: fc
    .tuple(
      fc.constantFrom('', '', '', '! '),
      tie('command'),
      fc.constantFrom('', '', ' | tail -1', ` ${WITH_ERRORS} sort`, ' | grep out'),
    )
    .map((parts) => parts.join('')),
  list: fc
    .tuple(
      tie('pipeline'),
      fc.array(fc.tuple(fc.constantFrom('; ', ' && ', ' || ', '\n'), tie('pipeline')), { maxLength: 2 }),
    )
    .map((parts) => parts.flat(2).join('')),
}))
const line = fc
  .tuple(
    fc.subarray([
      'set -e',
      'set -o pipefail',
      'set -u; x=',
      'set -E',
      `trap 'echo "ERR $?"' ERR`,
      `trap 'echo "EXIT $?" >&2' EXIT`,
    ]),
    list,
  )
  .map(([options, body]) => [...options, body, 'echo "$? ${PIPESTATUS[*]}"'].join('\n'))

async function runBothWays(folder: string, text: string) {
  const file = path.join(folder, 'record').replaceAll(path.sep, '/')
  const seen = path.join(folder, 'seen')
  const plan = planChecks((await bashParser())!, text, { file, configured: [], functions: [], hasOldBash })
  if (!plan) return null
  const run = (script: string) => {
    for (const one of [file, seen]) rmSync(one, { force: true })
    const env = { PATH: process.env.PATH, SEEN: seen }
    const { status, stdout, stderr } = spawnSync('bash', ['--norc', '-c', 'eval -- "$1"', 'bash', script], {
      cwd: folder,
      env,
      encoding: 'utf8',
    })
    // The parts of a pipe write their errors in any order.
    return {
      status,
      stdout,
      stderr: stderr.split('\n').sort(),
      seen: readFileSync(seen, { encoding: 'utf8', flag: 'a+' }),
    }
  }
  const [plain, recorded] = [run(text), run(plan.script)]
  const record = parseRecord(readFileSync(file, 'utf8'))!
  const statuses = plan.checks
    .filter(({ command }) => command.includes('check.sh'))
    .flatMap(({ probe = -1 }) => record.get(probe) ?? [])
    .map(({ status }) => status)
  return { plain, recorded, statuses }
}

test('recording changes neither the output nor the status of a line, and sees every check', async () => {
  const folder = scratchFolder({ 'check.sh': CHECK })
  let compared = 0
  await fc.assert(
    fc.asyncProperty(line, async (text) => {
      const both = await runBothWays(folder, text)
      if (!both) return
      compared++
      expect(both.recorded).toEqual(both.plain)
      const statuses = both.statuses.map(String)
      expect(statuses.sort()).toEqual(both.plain.seen.split('\n').filter(Boolean).sort())
    }),
    { seed: 20_270_101, numRuns: Number(process.env.PROPERTY_RUNS ?? 60) },
  )
  expect(compared).toBeGreaterThan(20)
})

test.each([
  'set -x; sh check.sh 0; sh check.sh 1 2>&1 | cat; sh check.sh 2; echo $?',
  `TIMEFORMAT=took; time sh check.sh 1 ${WITH_ERRORS} cat`,
  'sh check.sh 3 & wait $!; echo $?',
  'echo typed | sh check.sh 0 read # a comment',
  'cat <<END | sh check.sh 1 read >/dev/null\n$LINENO\nEND\nmissing',
  'eval "sh check.sh 2"; echo $?',
])('%j runs as it does without recording', async (text) => {
  const { plain, recorded, statuses } = (await runBothWays(scratchFolder({ 'check.sh': CHECK }), text))!
  expect(recorded).toEqual(plain)
  expect(`${statuses.join('\n')}\n`).toBe(plain.seen)
})
