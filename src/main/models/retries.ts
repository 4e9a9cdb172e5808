import { Fault } from './fault'

/** Each list holds the waits before the second attempt, the third and so on, in milliseconds. */
export interface RetryDelays {
  /** Short, since the usual cause is a server that is not running. */
  unreachable: readonly number[]
  /** Server errors, rate limits and replies that were cut short. */
  transient: readonly number[]
  /** Few, since each attempt takes the whole idle time. */
  stalled: readonly number[]
  /** A server that asks for a longer wait than this is not tried again. */
  longestWait: number
}

export const RETRY_DELAYS: RetryDelays = {
  unreachable: [300, 900],
  transient: [1000, 2000, 4000, 8000],
  stalled: [1000],
  longestWait: 300_000,
}

type Schedule = Exclude<keyof RetryDelays, 'longestWait'>

/** The retries that are left to one request. */
export class Retries {
  readonly #delays: RetryDelays
  readonly #used: Record<Schedule, number> = { unreachable: 0, transient: 0, stalled: 0 }

  constructor(delays: RetryDelays) {
    this.#delays = delays
  }

  /** Uses up a retry and gives the wait before it, or `null` when trying again cannot help. */
  next(error: unknown): number | null {
    if (!(error instanceof Fault)) return null
    const schedule = scheduleOf(error)
    const delay = schedule && this.#delays[schedule][this.#used[schedule]++]
    if (typeof delay !== 'number') return null
    const wait = error.advice.afterMs ?? delay
    return wait > this.#delays.longestWait ? null : wait
  }
}

function scheduleOf({ kind, advice }: Fault): Schedule | null {
  if (advice.stalled) return 'stalled'
  if (kind === 'unreachable') return 'unreachable'
  return kind === 'server' || kind === 'rate-limit' || kind === 'incomplete' ? 'transient' : null
}
