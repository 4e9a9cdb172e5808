// Runs one command to its end, for callers that have no session.
import { mkdir } from 'node:fs/promises'
import path from 'node:path'
import type { Confinement } from '../../sandbox/confinement'
import { keepVariables } from '../../system/shell/variables'
import { waitFor, type WaitOutcome } from '../../system/waiting'
import { Jobs, type JobsOptions } from '../../workspace/jobs/jobs'
import type { Carried, StateUse } from '../../workspace/jobs/shell-state'
import { readTrueExitCode, watchHiddenChecks } from '../status/confirmed'

/** The part of a tool's `Clearance` that a command needs. */
export interface CommandClearance {
  sandbox?: { confinement?: Confinement }
  variables: Record<string, string>
  withholds?: (name: string, value: string) => boolean
  gitVariables?: (command: string) => Record<string, string>
  shell?: StateUse['grant']
}

export interface CommandRun {
  command: string
  cwd: string
  /** A temporary folder that no command can write to. */
  parent: string
  clearance: CommandClearance
  confinement: Confinement | undefined
  /** The whole environment. */
  variables: Record<string, string>
  carried?: Carried
  timeLimitMs: number
  signal: AbortSignal
  onOutput?: (latest: string) => void
}

export interface CommandEnd {
  ending: WaitOutcome
  /** That of a check that failed in a pipe or a list, or else the line's. `null` where a check was cut short. */
  exitCode: number | null
  output: string
}

export type CommandServices = Omit<JobsOptions, 'onChange' | 'outputFolder'>

/** The file with the whole output goes when the run is over. */
const SAVED_OUTPUT = /(?<=characters cut here\.) Use Read or Grep on this file [^\n]*(?=\]$)/m

/** With `CI`, test runners do not wait for changes, and reuse no running server. */
export async function buildEnvironment(
  { environment }: Pick<JobsOptions, 'environment'>,
  { variables, withholds, gitVariables }: CommandClearance,
  command: string,
): Promise<Record<string, string>> {
  const all = { ...(await environment()), CI: '1', ...variables, ...gitVariables?.(command) }
  return keepVariables(all, (name, value) => !withholds?.(name, value))
}

/** Ends whatever the command leaves running. Throws where the command cannot be started. */
export async function runCommand(services: CommandServices, run: CommandRun): Promise<CommandEnd> {
  const { command, cwd, parent, variables, signal } = run
  const [outputFolder, records] = [path.join(parent, 'output'), path.join(parent, 'records')]
  await mkdir(records, { recursive: true })
  const confinement = run.confinement && {
    ...run.confinement,
    folders: [...run.confinement.folders, records],
  }
  const jobs = new Jobs({ ...services, outputFolder, environment: async () => variables, onChange: () => {} })
  try {
    const { sandbox, shell, withholds } = run.clearance
    const leavesSandbox = !!sandbox && !confinement
    // What the agent exported in the sandbox, such as a search path, goes outside only where that was approved.
    const carried = (leavesSandbox && !shell ? undefined : run.carried) ?? jobs.shell.carried
    const state = { carried, grant: shell ?? { pinned: [] }, withholds, leavesSandbox, reports: false }
    // The empty folder as the root saves the fingerprints, which only a session needs.
    const checks = await watchHiddenChecks({ command, root: records, cwd, jobs, scratch: records, signal })
    signal.throwIfAborted()
    const { job } = await jobs.start(command, cwd, { confinement, state, checks })
    job.output.watch(run.onOutput ?? null)
    const ending = await waitFor(job.returned, run.timeLimitMs, signal)
    await job.stop()
    job.output.watch(null)
    const output = (await job.output.read('log')).replace(SAVED_OUTPUT, '')
    return { ending, exitCode: ending === 'done' ? readTrueExitCode(job) : null, output }
  } finally {
    await jobs.close()
  }
}
