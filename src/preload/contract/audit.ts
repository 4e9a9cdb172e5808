import type { Audit, ScratchResult, TestChange } from './verdict'

const MAX_NAMED_FILES = 12
const MAX_NAMED_TESTS = 5
const MAX_OUTPUT_CHARACTERS = 3000

/** The most serious first. */
export const TEST_CHANGE_ORDER = ['removed', 'skipped', 'changed', 'added'] as const

export function isLostTest({ change }: Pick<TestChange, 'change'>): boolean {
  return change === 'removed' || change === 'skipped'
}

/**
 * Whether a pass may hold only because a test was removed or skipped, or a check was weakened. Such a pass is not
 * green until the user accepts it. A removal that was not tried in a scratch copy counts as well.
 */
export function needsAcceptance(audit: Audit | undefined): boolean {
  if (!audit || audit.accepted) return false
  return audit.restored ? audit.restored.outcome !== 'passed' : audit.tests.some(isLostTest)
}

export function isEmptyAudit({ tests, checkFiles }: Audit): boolean {
  return tests.length + checkFiles.length === 0
}

/** An audit has a row for each kind of change in a file. This gives each file once, with its most serious change. */
export function listChangedTestFiles(audit: Audit | undefined): Pick<TestChange, 'path' | 'change'>[] {
  const files = new Map<string, TestChange['change']>()
  for (const kind of TEST_CHANGE_ORDER)
    for (const { path, change } of audit?.tests ?? [])
      if (change === kind && !files.has(path)) files.set(path, change)
  return [...files].map(([path, change]) => ({ path, change }))
}

/** What the scratch runs showed. Each client words these. */
export type AuditFinding =
  | 'fails-when-restored'
  | 'restoring-unchecked'
  | 'passes-when-restored'
  | 'old-tests-pass'
  | 'old-tests-fail'
  | 'old-tests-unchecked'
  | 'new-tests-prove'
  | 'new-tests-prove-nothing'
  | 'old-code-failed-anyway'
  | 'new-tests-unchecked'

export function listFindings(audit: Audit): AuditFinding[] {
  const { tests, restored, oldTests, newTests, wasFailing } = audit
  const pick = (
    result: ScratchResult | undefined,
    [passed, failed, unchecked]: [AuditFinding, AuditFinding, AuditFinding],
  ): AuditFinding[] =>
    !result ? [] : [result.outcome === 'passed' ? passed : result.outcome === 'failed' ? failed : unchecked]

  const findings = pick(restored, ['passes-when-restored', 'fails-when-restored', 'restoring-unchecked'])
  if (!restored && tests.some(isLostTest)) findings.push('restoring-unchecked')
  // With the same outcome, the old tests add nothing to the finding above.
  if (oldTests?.outcome !== restored?.outcome)
    findings.push(...pick(oldTests, ['old-tests-pass', 'old-tests-fail', 'old-tests-unchecked']))
  const onFailure = wasFailing ? 'old-code-failed-anyway' : 'new-tests-prove'
  return [...findings, ...pick(newTests, ['new-tests-prove-nothing', onFailure, 'new-tests-unchecked'])]
}

const SENTENCES: Record<AuditFinding, string> = {
  'fails-when-restored': 'The checks fail when what was removed, skipped or weakened is put back.',
  'restoring-unchecked':
    'Whether the checks pass with what was removed, skipped or weakened could not be checked.',
  'passes-when-restored':
    'The checks also pass with the earlier checks and the removed or skipped tests put back.',
  'old-tests-pass': 'The tests as they were also pass on the new code.',
  'old-tests-fail': 'The tests as they were fail on the new code, so the expected behaviour has changed.',
  'old-tests-unchecked': 'The tests as they were could not be checked on the new code.',
  'new-tests-prove': 'The new tests fail without the change and pass with it.',
  'new-tests-prove-nothing': 'The new tests pass without the change too, so they do not prove it.',
  'old-code-failed-anyway':
    'The check fails on the old code with or without the new tests, so it does not show what they prove.',
  'new-tests-unchecked': 'The new tests could not be checked on the old code.',
}

function listFirst(items: readonly string[], limit: number): string {
  const more = items.length > limit ? [`and ${items.length - limit} more`] : []
  return [...items.slice(0, limit), ...more].join(', ')
}

/**
 * English sentences for the command line and a pull request. `quote` wraps each path and title, which come from
 * the project's files: Markdown needs them as code.
 */
export function describeAudit(audit: Audit | undefined, quote = (text: string): string => text): string[] {
  if (!audit) return []
  const name = (text: string): string => quote(text.replace(/[\p{Cc}\s]+/gu, ' '))
  const lines = TEST_CHANGE_ORDER.flatMap((kind) => {
    const files = audit.tests
      .filter(({ change }) => change === kind)
      .map(({ path, tests }) => {
        const titles = tests.map((title) => name(`"${title}"`))
        return titles.length > 0 ? `${name(path)} (${listFirst(titles, MAX_NAMED_TESTS)})` : name(path)
      })
    return files.length > 0 ? `Tests ${kind}: ${listFirst(files, MAX_NAMED_FILES)}.` : []
  })
  if (audit.checkFiles.length > 0)
    lines.push(
      `The checks' own scripts or configuration changed: ${listFirst(audit.checkFiles.map(name), MAX_NAMED_FILES)}.`,
    )
  lines.push(...listFindings(audit).map((finding) => SENTENCES[finding]))
  if (audit.accepted) lines.push('The user accepted these changes.')
  return lines
}

/** What the model is told when it is sent back. Empty unless the work took something from its tests or checks. */
export function explainAuditToModel(audit: Audit | undefined): string {
  if (!audit || !needsAcceptance(audit)) return ''
  const failure = audit.restored?.outcome === 'failed' ? audit.restored : undefined
  if (!failure && audit.checkFiles.length === 0 && !audit.tests.some(isLostTest)) return ''
  return [
    'Coppice compared the tests and checks with what they were before this work.',
    ...describeAudit({ ...audit, newTests: undefined }),
    ...(failure ? [`Output of \`${failure.command}\` with them put back:`] : []),
    ...(failure ? [failure.output.slice(-MAX_OUTPUT_CHARACTERS)] : []),
    'A pass that needs a test to be removed or skipped, or a check to be weakened, does not count. Put them back and ' +
      'fix the code. If the task really calls for this change, keep it and tell the user why: only the user can accept it.',
  ].join('\n')
}
