import { randomBytes } from 'node:crypto'
import { stat } from 'node:fs/promises'
import { errorMessage } from '#contract/errors'
import { type ShellEnd, USER_OUTPUT_PREFIX } from '#contract/habits'
import { titleFrom } from '#contract/titles'
import { latest } from '../history/queries'
import { unlessMissing } from '../system/errors'
import { logged } from '../system/log'
import { withoutKeys } from '../system/shell/environment'
import { waitFor } from '../system/waiting'
import { clearConfirmed } from '../tools/pipeline/confirmed-command'
import { readOutput } from '../tools/shared/job-report'
import type { Job } from '../workspace/jobs/job'
import { Jobs } from '../workspace/jobs/jobs'
import type { SessionBase, SessionProject, SessionServices } from './dependencies'
import type { SessionPermissions } from './permissions'
import type { Reporter } from './reporter'

interface UserShellOptions extends SessionBase {
  project: Pick<SessionProject, 'root' | 'settings' | 'readSettings' | 'commandVariables' | 'tracker'>
  services: Pick<SessionServices, 'processes' | 'environment' | 'shell' | 'secrets' | 'sandbox'>
  reporter: Pick<Reporter, 'showUserOutput' | 'stateChanged'>
  permissions: Pick<SessionPermissions, 'access'>
}

type Ending = Pick<ShellEnd, 'ended' | 'exitCode' | 'signal' | 'output'>

interface Running {
  stopping: AbortController
  /** Settles when the end is logged and the last process has gone. */
  finished: Promise<unknown>
}

/**
 * Runs the user's own `!COMMAND`, as their terminal would: with no approval, no sandbox and nothing of the agent's
 * shell. The journal records nothing, so undo never takes its changes for the agent's.
 * An unattended run may have been handed someone else's text, so there the sandbox and the deny rules hold.
 */
export class UserShell {
  readonly #jobs: Jobs
  readonly #running = new Map<string, Running>()

  constructor(private readonly options: UserShellOptions) {
    const { role, project, services } = options
    const { processes, environment, shell, secrets } = services
    this.#jobs = new Jobs({
      root: project.root,
      outputFolder: role.main.outputFolder,
      processes,
      environment,
      shell,
      secrets,
      sandbox: role.canAskUser ? undefined : services.sandbox,
      encoding: () => project.settings.encoding,
      onChange: () => undefined,
    })
  }

  /** The commands that run, or that have left processes running. */
  get running(): string[] {
    return [...this.#running.keys()]
  }

  /** Resolves when the shell has returned. Rejects only when the log cannot be written. */
  run(command: string, stopping = new AbortController()): Promise<ShellEnd> {
    const callId = USER_OUTPUT_PREFIX + randomBytes(6).toString('hex')
    return new Promise((resolve, reject) => {
      const finished = this.#follow(callId, command, stopping.signal, resolve)
        .catch(reject)
        .finally(() => {
          this.#running.delete(callId)
          this.options.reporter.stateChanged()
        })
      this.#running.set(callId, { stopping, finished })
      this.options.reporter.stateChanged()
    })
  }

  /** Without an id, stops every command. */
  async stop(callId?: string): Promise<void> {
    const chosen = [...this.#running].flatMap(([id, one]) => ((callId ?? id) === id ? one : []))
    for (const { stopping } of chosen) stopping.abort()
    await Promise.all(chosen.map(({ finished }) => finished))
  }

  async close(): Promise<void> {
    await this.stop()
    await this.#jobs.close()
  }

  async #follow(
    callId: string,
    command: string,
    signal: AbortSignal,
    onEnd: (end: ShellEnd) => void,
  ): Promise<void> {
    const { recorder, project, services, reporter } = this.options
    await recorder.lock()
    if (!latest(recorder.log.entries, 'title')?.title)
      await recorder.record({ type: 'title', title: titleFrom(`!${command}`) })
    await recorder.record({ type: 'shell-start', callId, command })
    const marker = await project.tracker.markUserCommand().catch(logged('place a marker'))
    const startedAt = performance.now()
    let job: Job | undefined
    try {
      let ending: Ending
      try {
        job = await this.#start(command)
        job.output.watch((output) => reporter.showUserOutput(callId, output))
        ending = await awaitEnding(job, signal)
      } catch (error) {
        ending = { ended: 'not-run', exitCode: null, output: errorMessage(error) }
      }
      const output = services.secrets.conceal(ending.output).toWellFormed()
      const durationMs = Math.round(performance.now() - startedAt)
      const end = { type: 'shell-end' as const, callId, command, ...ending, output, durationMs }
      await recorder.record(end)
      reporter.showUserOutput(callId, '')
      onEnd(end)
      // An editor or a server that the command has started lives on.
      if (job) await waitFor(job.finished, null, signal)
    } finally {
      await job?.stop()
      await marker?.remove()
    }
  }

  async #start(command: string): Promise<Job> {
    const { project, services, role, permissions } = this.options
    await project.readSettings()
    if (!(await unlessMissing(stat(project.root))))
      throw new Error(`The project folder ${project.root} no longer exists.`)
    const cleared = role.canAskUser
      ? null
      : await clearConfirmed(await permissions.access(), command, project.root)
    const confinement = cleared?.sandbox?.confinement
    const { job } = await this.#jobs.start(command, project.root, {
      confinement,
      folders: cleared?.folders,
      variables: cleared
        ? { ...cleared.variables, ...cleared.gitVariables?.(command) }
        : withoutKeys(await project.commandVariables(undefined), services.secrets),
      // This brings in the user's shell functions. Nothing is reported, so the state stays fresh.
      state: {
        carried: this.#jobs.shell.carried,
        grant: { pinned: [] },
        leavesSandbox: !confinement,
        withholds: cleared?.withholds,
        reports: false,
      },
    })
    return job
  }
}

async function awaitEnding(job: Job, signal: AbortSignal): Promise<Ending> {
  const isStopped = (await waitFor(job.returned, null, signal)) === 'aborted'
  job.output.watch(null)
  if (isStopped) await job.stop()
  const text = await readOutput(job)
  const blocked = job.explainBlock(text, job.exit?.code !== 0)
  const output = blocked ? `${text.trimEnd()}\n\n${blocked}` : text
  if (isStopped || !job.exit) return { ended: 'stopped', exitCode: null, output }
  return { ended: 'exit', exitCode: job.exit.code, signal: job.exit.signal ?? undefined, output }
}
