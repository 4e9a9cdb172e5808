import { randomUUID } from 'node:crypto'
import { setTimeout as delay } from 'node:timers/promises'
import { errorMessage } from '#contract/errors'
import type { Setup } from '#contract/worktrees'
import { Locks } from '../system/fs/locks'
import { identify, isAlive } from '../system/process/process-identity'
import type { StoragePaths } from '../system/storage/paths'
import { waitFor } from '../system/waiting'
import type { Job } from '../workspace/jobs/job'
import { Jobs, type JobsOptions } from '../workspace/jobs/jobs'
import type { WorktreeRecord, WorktreeRecords } from './records'

const ANNOUNCE_EVERY_MS = 500
const POLL_MS = 250

export interface SetupsOptions extends Pick<
  JobsOptions,
  'processes' | 'environment' | 'shell' | 'secrets' | 'onChange'
> {
  origin: string
  storage: StoragePaths
  records: WorktreeRecords
}

interface Run {
  job: Job | null
  /** Why the set-up could not be started or recorded. */
  problem: string
  setup: Setup
  isStopped: boolean
  /** Stopped by Coppice closing. */
  isCutShort?: boolean
  /** Settles once the outcome is recorded. */
  ended: Promise<void>
}

export function portVariables({ ports }: WorktreeRecord): Record<string, string> {
  return { PORT: `${ports[0]}`, COPPICE_PORT: `${ports[1]}` }
}

/** The set-up commands of one project's worktrees, by root. */
export class Setups {
  readonly #jobs: Jobs
  readonly #runs = new Map<string, Run>()
  readonly #locks = new Locks()
  #isClosed = false
  #announcement: NodeJS.Timeout | undefined

  constructor(private readonly options: SetupsOptions) {
    const { origin, storage, processes, environment, shell, secrets } = options
    const outputFolder = storage.own('output', randomUUID())
    this.#jobs = new Jobs({
      root: origin,
      outputFolder,
      processes,
      environment,
      shell,
      secrets,
      onChange() {},
    })
  }

  /** Counts only the set-ups of this process. */
  get running(): number {
    return [...this.#runs.values()].filter(({ setup }) => setup.status === 'running').length
  }

  /** Replaces an earlier set-up, and resolves once the new one has started or has failed to start. */
  start(root: string, top: string, command: string): Promise<void> {
    return this.#locks.hold([root], async () => {
      await this.#stop(root)
      const setup: Setup = { command, status: 'running', exitCode: null }
      const run: Run = { job: null, problem: '', setup, isStopped: false, ended: Promise.resolve() }
      try {
        const { records } = this.options
        await records.update(top, { setup: { ...setup, owner: (await identify(process.pid)) ?? undefined } })
        const variables = portVariables(await records.get(top))
        run.job = (await this.#jobs.start(command, root, { variables })).job
        run.job.output.watch(() => this.#announceSoon())
      } catch (error) {
        run.problem = errorMessage(error)
      }
      run.ended = this.#follow(run, top)
      this.#runs.set(root, run)
      this.options.onChange()
    })
  }

  /** Also ends what a finished set-up left running. */
  stop(root: string): Promise<void> {
    return this.#locks.hold([root], () => this.#stop(root))
  }

  async forget(root: string): Promise<void> {
    await this.stop(root)
    this.#runs.delete(root)
  }

  output(root: string): string {
    const run = this.#runs.get(root)
    return (run?.job?.output.latest ?? '') + (run?.problem ?? '')
  }

  async readState(root: string, record: WorktreeRecord | undefined): Promise<Setup | null> {
    const run = this.#runs.get(root)
    if (run || !record?.setup) return run?.setup ?? null
    const { owner, isCutShort: _isCutShort, ...setup } = record.setup
    const isAbandoned = setup.status === 'running' && !(owner && (await isAlive(owner)))
    return isAbandoned ? { ...setup, status: 'interrupted' } : setup
  }

  /** Gives the state as it is when the signal aborts. Another process may be the one that runs it. */
  async whenEnded(root: string, top: string, signal: AbortSignal): Promise<Setup | null> {
    if (!signal.aborted) await this.#rerunIfInterrupted(root, top)
    for (;;) {
      const state = await this.#locks.hold([root], async () =>
        this.readState(root, await this.options.records.find(top)),
      )
      if (state?.status !== 'running' || signal.aborted) return state
      await waitFor(this.#runs.get(root)?.ended ?? delay(POLL_MS), 60_000, signal)
    }
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const run of this.#runs.values()) run.isCutShort = !run.isStopped
    await Promise.all([...this.#runs.keys()].map((root) => this.stop(root)))
    await this.#jobs.close()
    clearTimeout(this.#announcement)
  }

  /** The command of a set-up that a quit or a crash interrupted. */
  async #findInterruptedCommand(root: string, top: string): Promise<string | undefined> {
    const record = await this.options.records.find(top)
    if (this.#isClosed || (await this.readState(root, record))?.status !== 'interrupted') return undefined
    return record?.setup?.isCutShort || record?.setup?.status === 'running' ? record.setup.command : undefined
  }

  async #rerunIfInterrupted(root: string, top: string): Promise<void> {
    if (!(await this.#findInterruptedCommand(root, top))) return
    // Several sessions, also of other processes, may begin a turn at once.
    await this.options.records.exclusively(`set-up\0${top}`, async () => {
      const command = await this.#findInterruptedCommand(root, top)
      if (command) await this.start(root, top, command)
    })
  }

  async #stop(root: string): Promise<void> {
    const run = this.#runs.get(root)
    if (!run) return
    run.isStopped = true
    await run.job?.stop()
    await run.ended
  }

  async #follow(run: Run, top: string): Promise<void> {
    await run.job?.returned
    run.job?.output.watch(null)
    const exitCode = run.isStopped ? null : (run.job?.exit?.code ?? null)
    const status = run.isStopped ? 'interrupted' : exitCode === 0 ? 'passed' : 'failed'
    const setup: Setup = { command: run.setup.command, status, exitCode }
    const recorded = run.isStopped && run.isCutShort ? { ...setup, isCutShort: true } : setup
    await this.options.records.update(top, { setup: recorded }).catch((error: unknown) => {
      run.problem ||= errorMessage(error)
    })
    run.setup = setup
    this.options.onChange()
  }

  #announceSoon(): void {
    this.#announcement ??= setTimeout(() => {
      this.#announcement = undefined
      this.options.onChange()
    }, ANNOUNCE_EVERY_MS)
  }
}
