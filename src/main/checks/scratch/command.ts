// Runs one command to its end, for callers that have no session.
import type { Confinement } from '../../sandbox/confinement'
import { keepVariables } from '../../system/shell/variables'
import { waitFor, type WaitOutcome } from '../../system/waiting'
import { Jobs, type JobsOptions } from '../../workspace/jobs/jobs'
import type { Carried, StateUse } from '../../workspace/jobs/shell-state'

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
  exitCode: number | null
  output: string
}

export type CommandServices = Omit<JobsOptions, 'onChange'>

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
  const { command, cwd, confinement, variables, signal } = run
  signal.throwIfAborted()
  const jobs = new Jobs({ ...services, environment: async () => variables, onChange: () => {} })
  try {
    const { sandbox, shell: grant = { pinned: [] }, withholds } = run.clearance
    const { carried = jobs.shell.carried } = run
    const state = { carried, grant, withholds, leavesSandbox: !!sandbox && !confinement, reports: false }
    const { job } = await jobs.start(command, cwd, { confinement, state })
    job.output.watch(run.onOutput ?? null)
    const ending = await waitFor(job.returned, run.timeLimitMs, signal)
    const exitCode = ending === 'done' ? (job.exit?.code ?? null) : null
    await job.stop()
    job.output.watch(null)
    return { ending, exitCode, output: (await job.output.read('log')).replace(SAVED_OUTPUT, '') }
  } finally {
    await jobs.close()
  }
}
