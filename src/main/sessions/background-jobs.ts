import type { EntryBody } from '#contract/entries'
import type { JobSummary } from '#contract/events'
import type { CheckRun } from '#contract/verdict'
import { contextEntry } from '../agent/prompt'
import { latest } from '../history/queries'
import { Locks } from '../system/fs/locks'
import { logged } from '../system/log'
import { waitFor } from '../system/waiting'
import { describeChecks } from '../tools/shared/job-report'
import { isCheck, looksEndless } from '../workspace/jobs/command-kinds'
import type { Job } from '../workspace/jobs/job'
import type { Jobs } from '../workspace/jobs/jobs'
import { takeEnd } from '../workspace/jobs/output-excerpt'
import type { Recorder } from './recorder'

/** How long a run stays open for a job: when the agent clearly waits for it, and when that is unclear. */
const HOLD_MS = { sure: 3_600_000, unsure: 10_000 }
/** A server shows what it is only once it listens. */
const POLL_MS = { atFirst: 500, later: 3000 }
const TAIL_CHARACTERS = 2000
const SAYS_WAITING =
  /\bwait(ing)?\b(?! for (you|further|the user))|\b(when|once|after|until)\b.{0,40}\b(finish|complete|end|done|exit)|等待|等它|等其|(完成|结束)后/i

async function isEndless(job: Job): Promise<boolean> {
  const ports = await job.ports().catch(logged("list a job's ports"))
  return looksEndless(job.command, job.output.latest, ports ?? [])
}

/** Whether a check was still running, or had yet to start, when its call returned. */
function isUnsettled(earlier: readonly CheckRun[] = [], final: readonly CheckRun[]): boolean {
  return final.some(({ outcome }, at) => outcome !== earlier[at]?.outcome)
}

/** Logs how background jobs end, and lets the agent end its reply to wait for one. */
export class BackgroundJobs {
  readonly #logging = new Locks()
  readonly #logged = new Set<string>()
  /** For each job whose end wakes the agent, whether the agent is clearly waiting for it. */
  #awaited = new Map<Job, boolean>()

  constructor(
    private readonly jobs: Jobs,
    private readonly recorder: Recorder,
    private readonly onChange: () => void,
  ) {}

  /** The session's jobs, as the window lists them. */
  get summaries(): JobSummary[] {
    const ids = [...this.#awaited].flatMap(([{ id }, isSure]) => (isSure ? id : []))
    return this.jobs.list().map((job) => (ids.includes(job.id) ? { ...job, isAwaited: true } : job))
  }

  get isWaiting(): boolean {
    return [...this.#awaited.keys()].some(({ status }) => status !== 'stopped')
  }

  /** The agent has said that it waits for a job, or the job is a check, so its work is not finished. */
  get isSurelyWaiting(): boolean {
    return [...this.#awaited].some(([{ status }, isSure]) => isSure && status !== 'stopped')
  }

  /** A job that the agent waits for has ended by itself. */
  get shouldWake(): boolean {
    return [...this.#awaited.keys()].some(({ status }) => status === 'exited')
  }

  /**
   * Called when the agent has ended its reply. Says whether a job has ended, so that the turn continues. In the
   * window the turn otherwise ends, and the job's end starts another. A run or a subagent has no later turn,
   * so `holdsTurn` waits here.
   */
  async afterReply(reply: string, holdsTurn: boolean, signal: AbortSignal): Promise<boolean> {
    const saysWaiting = SAYS_WAITING.test(reply)
    for (const job of this.jobs.unreported) {
      // What a command has left behind is usually a daemon.
      const isLeftBehind = job.leftChildren && !saysWaiting
      if (job.status !== 'stopped' && !isLeftBehind && !(await isEndless(job)))
        this.#awaited.set(job, saysWaiting || isCheck(job.command))
    }
    if (this.#awaited.size === 0) return false
    this.onChange()
    const watching = this.#watch(holdsTurn, signal)
    if (holdsTurn) await watching
    return this.shouldWake
  }

  /** Until the wait is over, stops waiting for jobs that turn out to be servers or, with `hasLimit`, take too long. */
  async #watch(hasLimit: boolean, signal: AbortSignal): Promise<void> {
    const awaited = this.#awaited
    let waited = 0
    while (awaited === this.#awaited && this.isWaiting && !this.shouldWake && !signal.aborted) {
      const running = [...awaited].filter(([{ status }]) => status === 'running')
      const pause = waited < HOLD_MS.unsure ? POLL_MS.atFirst : POLL_MS.later
      await waitFor(Promise.race(running.map(([{ finished }]) => finished)), pause, signal)
      waited += pause
      for (const [job, isSure] of running) {
        const isLate = hasLimit && waited >= (isSure ? HOLD_MS.sure : HOLD_MS.unsure)
        if ((isLate || (await isEndless(job))) && job.status === 'running' && awaited.delete(job))
          this.onChange()
      }
    }
  }

  /** Context: the last output of the awaited jobs that have ended. This ends the wait. */
  takeAwaitedOutput(): EntryBody[] {
    const texts = [...this.#awaited.keys()]
      .filter(({ status, output }) => status === 'exited' && output.latest.trim())
      .map(
        ({ id, output }) =>
          `The end of job ${id}'s output (TaskOutput has more):\n${takeEnd(output.latest, TAIL_CHARACTERS)}`,
      )
    this.cancelWait()
    return texts.map((text) => contextEntry('jobs', text))
  }

  cancelWait(): void {
    if (this.#awaited.size === 0) return
    this.#awaited = new Map()
    this.onChange()
  }

  /** Context: a line for each job that has ended since the last step. */
  takeEndings(): EntryBody[] {
    const lines = this.jobs.takeFinished().map(({ id, status, exitCode, command, checks }) => {
      const ending = status === 'stopped' ? 'was stopped' : `exited with code ${exitCode ?? 'unknown'}`
      return [
        `Background job ${id} ${ending}: ${command}`,
        ...describeChecks(command, exitCode, checks),
      ].join('\n')
    })
    return lines.length > 0 ? [contextEntry('jobs', lines.join('\n'))] : []
  }

  /** Updates the rows of jobs that have ended. A job whose call has no result yet is logged the next time. */
  logEndings(): Promise<void> {
    return this.#logging.hold(['jobs'], async () => {
      for (const { id, status, exitCode, startedAt } of this.jobs.list()) {
        if (status === 'running' || this.#logged.has(id)) continue
        const started = latest(
          this.recorder.log.entries,
          'result',
          ({ details }) => details?.kind === 'command' && details.jobId === id,
        )
        if (started?.details?.kind !== 'command') continue
        const checks = this.jobs.findChecks(id)
        // A command that only left children behind has its exit code in its result already.
        if (started.details.ended === 'background') {
          await this.recorder.record({
            type: 'job-end',
            callId: started.callId,
            ended: status === 'stopped' ? 'stopped' : 'exit',
            exitCode,
            durationMs: Date.now() - startedAt,
            output: this.jobs.latestOutput(id),
            checks,
          })
        } else if (checks && isUnsettled(started.details.checks, checks)) {
          await this.recorder.record({ type: 'checks', callId: started.callId, runs: checks })
        }
        this.#logged.add(id)
      }
    })
  }
}
