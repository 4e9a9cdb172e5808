// How `-p` words checks, goals and the verdict.
import { describeAudit, listChangedTestFiles, needsAcceptance } from '#contract/audit'
import type { Goal, WorkStatus } from '#contract/goal-state'
import type { CheckReport } from '#contract/goals'
import type { CheckRun, Verdict } from '#contract/verdict'

export const NOTHING_CHECKED: WorkStatus = { verdict: { status: 'unchecked', checks: [] }, goal: null }

const RESUME = 'To go on: coppice -p -c /goal'
const STATUSES = { passed: 'passed', failed: 'failed', unchecked: 'not checked' }

function describeReason({ reason, detail, caps }: Goal): string {
  switch (reason) {
    case 'step-limit':
      return `it reached its cap of ${caps.steps} steps (--max-turns). ${RESUME}`
    case 'time-limit':
      return `it reached its cap of ${caps.minutes} minutes (--max-minutes). ${RESUME}`
    case 'cost-limit':
      return `it reached its cap of $${caps.usd} (--max-budget-usd). ${RESUME}`
    case 'unknown-price':
      return 'the model’s price is unknown, so --max-budget-usd cannot be enforced. Enter the price in the window’s model settings, or use --max-turns or --max-minutes instead.'
    case 'flaky':
      return `a check is flaky: it both failed and passed on the same files. ${RESUME}`
    case 'needs-acceptance':
      return 'the commands exit with 0, but a test was removed or skipped, a check was weakened, or no test ran. If that is right: coppice -p -c "/goal accept"'
    case 'cannot-run':
      return `a command could not be run. ${detail ?? ''}`
    case 'files-changing':
      return `the files kept changing while the checks ran. ${RESUME}`
    case 'no-progress':
    case undefined:
      return `the checks still fail after ${caps.stalledRounds} rounds without progress. ${RESUME}`
  }
}

export function describeGoal(goal: Goal): string {
  if (goal.status === 'met') return 'Goal met.'
  if (goal.status === 'cancelled') return 'Goal cancelled.'
  if (goal.status === 'not-met') return `Goal not met: ${describeReason(goal)}`
  if (goal.status === 'unchecked') return `Goal could not be checked: ${describeReason(goal)}`
  return `Goal not met: it is paused. ${RESUME}`
}

export function describeRun(run: CheckRun, report?: CheckReport): string {
  const code = run.exitCode === null ? '' : `, exit code ${run.exitCode}`
  if (run.isFlaky) return 'flaky'
  if (report?.ended === 'timeout') return 'timed out'
  if (run.outcome === 'unknown')
    return report?.ended === 'not-run' ? `could not be run${code}` : `unknown${code}`
  const result = run.outcome === 'failed' ? `failed${code}` : run.ranNoTests ? 'ran no tests' : 'passed'
  return run.stale ? `${result}, but not on the final files` : result
}

/** Empty where no check was run or needed, and no test was touched. */
export function formatVerdict({ status, checks, missing = [], audit }: Verdict): string {
  const lines = [
    ...checks.map(
      (run) => `${run.command}: ${describeRun(run)} (run by ${run.runBy ? 'Coppice' : 'the agent'})`,
    ),
    ...missing.map((command) => `${command}: not run`),
    ...describeAudit(audit),
  ]
  const reason =
    status === 'unchecked' && needsAcceptance(audit) ? ', until you accept what it did to the tests' : ''
  return lines.length > 0 ? [`Verdict: ${STATUSES[status]}${reason}`, ...lines].join('\n  ') : ''
}

/** The fields that the JSON result gains. */
export function toResultFields({ verdict, goal }: WorkStatus): object {
  return {
    verdict: {
      status: verdict.status,
      checks: verdict.checks.map(({ command, exitCode, runBy = 'agent' }) => ({
        command,
        exit_code: exitCode,
        run_by: runBy,
      })),
      tests_changed: listChangedTestFiles(verdict.audit),
    },
    ...(goal && { goal: { status: goal.status, reason: goal.reason ?? null, commands: goal.commands } }),
  }
}
