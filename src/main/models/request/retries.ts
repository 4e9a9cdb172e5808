import { isOutage, TurnError } from '#contract/errors'
import { BAD_CALL } from './classify'
import { RequestError } from './request-error'

/** Each list holds the waits before the second attempt, the third and so on, in milliseconds. */
export interface RetryDelays {
  /** Short, since the usual cause is a server that is not running. */
  unreachable: readonly number[]
  /** Server errors, rate limits and replies that were cut short. */
  transient: readonly number[]
  /** A used-up quota that is renewed each minute. Together they outlast that. */
  renewed?: readonly number[]
  /** Few, since each attempt takes the whole idle time. */
  stalled: readonly number[]
  /** An endpoint that has never answered is not tried again if it asks for a longer wait than this. */
  longestWait: number
}

export const RETRY_DELAYS: RetryDelays = {
  unreachable: [300, 900],
  transient: [1000, 2000, 4000, 8000],
  renewed: [1000, 2000, 4000, 8000, 15_000, 15_000, 20_000],
  stalled: [1000],
  longestWait: 300_000,
}

const DEFAULT_OUTAGE_MS = 1800_000
/** After the lists, each wait is a share of the outage so far, so work continues soon after a short outage. */
const BACK_OFF = { share: 0.2, least: 2000, most: 15_000 }
/**
 * These come as rate limits or server errors, but waiting does not end them: a request over a whole minute's
 * allowance, a plan without the model, a day's limit, a model that cannot be loaded, a template that refuses.
 */
const LASTING =
  /request too large|\blimit: 0\b|free-models-per-day|(unable to load|error loading) model|jinja exception|failed to parse grammar/i

type Schedule = Exclude<keyof RetryDelays, 'longestWait'>

/** How long an outage is waited out, once the endpoint has answered. */
export function readOutageMs(environment: NodeJS.ProcessEnv): number {
  const text = environment.COPPICE_RETRY_SECONDS?.trim()
  if (!text) return DEFAULT_OUTAGE_MS
  // A timer cannot wait longer than this.
  if (/^\d+$/.test(text)) return Math.min(Number(text) * 1000, 2 ** 31 - 1)
  const detail = 'COPPICE_RETRY_SECONDS cannot be used. Give a whole number of seconds, such as 1800.'
  throw new TurnError({ kind: 'no-model', detail })
}

/** The retries that are left to one request. */
export class Retries {
  readonly #used: Record<Schedule, number> = { unreachable: 0, transient: 0, renewed: 0, stalled: 0 }
  #firstFailedAt: number | undefined

  /** With an `outageMs` of 0, there are only the retries that `delays` lists. */
  constructor(
    private readonly delays: RetryDelays,
    private readonly outageMs: number,
  ) {}

  /** The time since the first failure. */
  get elapsedMs(): number {
    return this.#firstFailedAt === undefined ? 0 : performance.now() - this.#firstFailedAt
  }

  /** Uses up a retry and gives the wait before it, or `null` when trying again cannot help. */
  next(error: unknown): number | null {
    if (!(error instanceof RequestError)) return null
    const schedule = chooseSchedule(error)
    if (!schedule) return null
    this.#firstFailedAt ??= performance.now()
    const { afterMs } = error.details
    const listed = (this.delays[schedule] ?? this.delays.transient)[this.#used[schedule]++]
    const quick = listed === undefined ? null : (afterMs ?? listed)
    if (this.outageMs === 0 || LASTING.test(error.message) || BAD_CALL.test(error.text))
      return quick !== null && quick <= this.delays.longestWait ? quick : null

    const { elapsedMs } = this
    const left = this.outageMs - elapsedMs
    if (left <= (afterMs ?? 0)) return null
    const backOff = Math.min(BACK_OFF.most, Math.max(BACK_OFF.least, elapsedMs * BACK_OFF.share))
    return Math.ceil(Math.min(left, quick ?? Math.max(afterMs ?? 0, backOff)))
  }
}

function chooseSchedule({ kind, details }: RequestError): Schedule | null {
  if (details.stalled) return 'stalled'
  if (kind === 'unreachable') return 'unreachable'
  if (kind === 'rate-limit' && details.labels?.includes('insufficient_quota')) return 'renewed'
  return isOutage(kind) ? 'transient' : null
}
