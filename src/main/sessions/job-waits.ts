import type { EntryBody } from '#contract/entries'
import type { JobSummary } from '#contract/events'
import { contextPart } from '../agent/prompt'
import { waitFor } from '../system/waiting'
import { isCheck, looksEndless } from '../workspace/jobs/command-kinds'
import type { Job } from '../workspace/jobs/job'
import type { Jobs } from '../workspace/jobs/jobs'
import { tailOf } from '../workspace/jobs/output-excerpt'

/** How long a run stays open for a job: when the agent clearly waits for it, and when that cannot be told. */
const HOLD_MS = { sure: 3_600_000, unsure: 10_000 }
/** A server shows what it is only once it listens. */
const LOOK_EVERY_MS = { atFirst: 500, later: 3000 }
const TAIL_CHARACTERS = 2000
const SAYS_WAITING =
  /\bwait(ing)?\b(?! for (you|further|the user))|\b(when|once|after|until)\b.{0,40}\b(finish|complete|end|done|exit)|等待|等它|等其|(完成|结束)后/i

async function isEndless(job: Job): Promise<boolean> {
  return looksEndless(job.command, job.output.latest, await job.ports().catch(() => []))
}

/** Lets an agent end its reply to wait for a background job. */
export class JobWaits {
  readonly #jobs: Jobs
  readonly #onChange: () => void
  /** For each job whose end wakes the agent, whether the agent is clearly waiting for it. */
  #awaited = new Map<Job, boolean>()

  constructor(jobs: Jobs, onChange: () => void) {
    this.#jobs = jobs
    this.#onChange = onChange
  }

  /** The session's jobs, as the window lists them. */
  get summaries(): JobSummary[] {
    const ids = [...this.#awaited].flatMap(([{ id }, isSure]) => (isSure ? id : []))
    return this.#jobs.list().map((job) => (ids.includes(job.id) ? { ...job, isAwaited: true } : job))
  }

  get isWaiting(): boolean {
    return [...this.#awaited.keys()].some(({ status }) => status !== 'stopped')
  }

  /** A job that the agent waits for has ended by itself. */
  get shouldWake(): boolean {
    return [...this.#awaited.keys()].some(({ status }) => status === 'exited')
  }

  /**
   * Called when the agent has ended its reply. Says whether a job has ended, so that the turn goes on. In the
   * window the turn otherwise ends, and the job's end starts another. A run or a subagent has no later turn,
   * so `holdsTurn` waits here.
   */
  async afterReply(reply: string, holdsTurn: boolean, signal: AbortSignal): Promise<boolean> {
    const saysWaiting = SAYS_WAITING.test(reply)
    for (const job of this.#jobs.unreported) {
      // What a command has left behind is usually a daemon.
      const isLeftBehind = job.leftChildren && !saysWaiting
      if (job.status !== 'stopped' && !isLeftBehind && !(await isEndless(job)))
        this.#awaited.set(job, saysWaiting || isCheck(job.command))
    }
    if (this.#awaited.size === 0) return false
    this.#onChange()
    const watching = this.#watch(holdsTurn, signal)
    if (holdsTurn) await watching
    return this.shouldWake
  }

  /** Until the wait is over, gives up the jobs that turn out to be servers or, with `hasLimit`, take too long. */
  async #watch(hasLimit: boolean, signal: AbortSignal): Promise<void> {
    const awaited = this.#awaited
    for (
      let waited = 0;
      awaited === this.#awaited && this.isWaiting && !this.shouldWake && !signal.aborted;
    ) {
      const running = [...awaited].filter(([{ status }]) => status === 'running')
      const pause = waited < HOLD_MS.unsure ? LOOK_EVERY_MS.atFirst : LOOK_EVERY_MS.later
      await waitFor(Promise.race(running.map(([{ finished }]) => finished)), pause, signal)
      waited += pause
      for (const [job, isSure] of running) {
        const isLate = hasLimit && waited >= (isSure ? HOLD_MS.sure : HOLD_MS.unsure)
        if ((isLate || (await isEndless(job))) && job.status === 'running' && awaited.delete(job))
          this.#onChange()
      }
    }
  }

  /** Ends the wait, and gives the last output of the awaited jobs that have ended. */
  briefing(): EntryBody[] {
    const texts = [...this.#awaited.keys()]
      .filter(({ status, output }) => status === 'exited' && output.latest.trim())
      .map(
        ({ id, output }) =>
          `The end of job ${id}'s output (TaskOutput has more):\n${tailOf(output.latest, TAIL_CHARACTERS)}`,
      )
    this.cancel()
    return texts.map((text) => ({ type: 'context', topic: 'jobs', parts: [contextPart(text)] }))
  }

  cancel(): void {
    if (this.#awaited.size === 0) return
    this.#awaited = new Map()
    this.#onChange()
  }
}
