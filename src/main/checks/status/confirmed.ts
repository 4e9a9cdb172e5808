// The true status of a line that the user gave as a check, such as `npm test | tail`.
import { guessChecks } from '#contract/checks-in-text'
import type { CheckWatch, Job } from '../../workspace/jobs/job'
import { type Line, watchChecks } from './recording'

/** With these the user has said what a failure means, so the line's own exit code counts. */
const HANDLES_FAILURE = /\|\||\$\?|\bgrep +-\w*q|(^|[\s;&|(])(!|if|while|until)\s/

export async function watchHiddenChecks(line: Line): Promise<CheckWatch | undefined> {
  const { command } = line
  const hidesStatus = !HANDLES_FAILURE.test(command) && guessChecks(command).some(({ isHidden }) => isHidden)
  return hidesStatus ? watchChecks(line) : undefined
}

/** The exit code of a job that has ended, or that of a check which it hides. `null` where that check was cut short. */
export function readTrueExitCode({ exit, checks }: Pick<Job, 'exit' | 'checks'>): number | null {
  if (exit?.code !== 0) return exit?.code ?? null
  const worst =
    checks?.find(({ outcome }) => outcome === 'failed') ??
    checks?.find(({ outcome }) => outcome === 'unknown')
  return worst ? worst.exitCode : 0
}
