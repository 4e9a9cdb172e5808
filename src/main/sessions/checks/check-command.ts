// Runs one command that the user has confirmed as a check, or given as a goal.
import { errorMessage, TurnError } from '#contract/errors'
import type { CheckReport } from '#contract/goals'
import { readTrueExitCode, watchHiddenChecks } from '../../checks/status/confirmed'
import { readTimeLimit } from '../../checks/time-limit'
import type { Secrets } from '../../system/secrets/secrets'
import { waitFor } from '../../system/waiting'
import type { Access, Clearance } from '../../tools/pipeline/clearance'
import { clearConfirmed } from '../../tools/pipeline/confirmed-command'
import type { Journal } from '../../tools/pipeline/journal'
import { readOutput, report } from '../../tools/shared/job-report'
import type { Jobs } from '../../workspace/jobs/jobs'
import type { Carried } from '../../workspace/jobs/shell-state'

const FRESH_SHELL: Carried = { variables: new Map(), functions: new Map(), locals: new Map() }
/** A POSIX shell's exit codes for a command that it cannot execute, and for one that it cannot find. */
const NOT_STARTED_CODES = [126, 127]
/** PowerShell and bubblewrap exit with 1, as a failed check does. */
const NOT_STARTED_OUTPUT =
  /\bCommandNotFoundException\b|is not recognized as (a|the) name of a cmdlet|^bwrap: /
const CUT_SHORT = 'The line hides the status of its check, as `| head` does. Give the check by itself.'

export interface CommandParts {
  project: { root: string }
  services: { secrets: Pick<Secrets, 'conceal'> }
  permissions: { access(): Promise<Access> }
  journal: Pick<Journal, 'around'>
  jobs: Jobs
  reporter: { showOutput(callId: string, output: string): void }
}

export type CommandEnding = CheckReport & { exitCode: number | null }
type Untimed = Omit<CommandEnding, 'durationMs'>

async function runJob(
  { project, jobs, reporter }: CommandParts,
  { callId, command }: { callId: string; command: string },
  { sandbox, variables, gitVariables, withholds, folders }: Clearance,
  signal: AbortSignal,
): Promise<Untimed> {
  const limitMs = readTimeLimit({ ...(await jobs.environment()), ...variables })
  const { root } = project
  const scratch = sandbox?.confinement && variables?.TMPDIR
  const { job, fallbackFolder } = await jobs.start(command, root, {
    checks: await watchHiddenChecks({ command, root, cwd: root, jobs, scratch, signal }),
    confinement: sandbox?.confinement,
    // With `CI`, test runners neither watch nor ask.
    variables: { CI: '1', ...variables, ...gitVariables?.(command) },
    folders,
    state: {
      carried: FRESH_SHELL,
      grant: { pinned: [] },
      leavesSandbox: sandbox !== undefined && !sandbox.confinement,
      withholds,
      reports: false,
    },
  })
  job.output.watch((output) => reporter.showOutput(callId, output))
  const waited = await waitFor(job.returned, limitMs, signal)
  job.output.watch(null)
  const { exit } = job
  // This also ends a server that the check has left behind.
  await job.stop()
  if (fallbackFolder) throw new Error(`The project folder ${project.root} no longer exists.`)

  const text = await readOutput(job)
  const exitCode = readTrueExitCode({ exit, checks: job.checks })
  const output = report(text, job.explainBlock(text, exitCode !== 0), job.takeNotes())
  if (exit?.code === 0 && exitCode === null)
    return { ended: 'not-run', exitCode, output: report(output, CUT_SHORT) }
  if (exit) {
    const wasNotStarted = exitCode && (NOT_STARTED_CODES.includes(exitCode) || NOT_STARTED_OUTPUT.test(text))
    return { ended: wasNotStarted ? 'not-run' : 'exit', exitCode, output }
  }
  if (waited !== 'timeout') return { ended: 'stopped', exitCode, output }
  const note = `The check was ended after ${limitMs / 1000} s. A check has to end by itself, so it must not watch files. BASH_MAX_TIMEOUT_MS sets the limit.`
  return { ended: 'timeout', exitCode, output: report(output, note) }
}

/** Runs from the project root, with none of the agent's shell state. Rejects only when the log cannot be written. */
export async function runCheckCommand(
  parts: CommandParts,
  check: { callId: string; command: string },
  signal: AbortSignal,
): Promise<CommandEnding> {
  const { callId, command } = check
  const effects = [{ kind: 'command', command, cwd: parts.project.root } as const]
  const startedAt = performance.now()
  let ending: Untimed = { ended: 'stopped', exitCode: null, output: '' }
  try {
    const clearance = await clearConfirmed(await parts.permissions.access(), command, parts.project.root)
    await parts.journal.around(callId, effects, clearance, signal, async () => {
      if (!signal.aborted) ending = await runJob(parts, check, clearance, signal)
      return { content: '' }
    })
  } catch (error) {
    if (error instanceof TurnError) throw error
    if (!signal.aborted) ending = { ended: 'not-run', exitCode: null, output: errorMessage(error) }
  }
  const output = parts.services.secrets.conceal(ending.output).toWellFormed()
  return { ...ending, output, durationMs: Math.round(performance.now() - startedAt) }
}
