import { isDeepStrictEqual } from 'node:util'
import type { Entry } from '#contract/entries'
import type { AppEvent, Retry, SessionSnapshot, SessionState, SessionSummary } from '#contract/events'
import { applyEntries, emptyTranscript } from '#contract/transcript'
import type { ReplyListener } from '../../agent/model'
import { latest } from '../../history/queries'
import type { SessionLog } from '../../history/session-log'
import { Feed } from './feed'
import { activityOf, statusOf } from './summary'

export interface ReporterOptions {
  log: SessionLog
  /** The part of the state that the session's other parts hold. */
  state(): Omit<SessionState, 'running' | 'retry'>
  emit(event: AppEvent): void
  /** For a subagent: its parent's, which shows its retries. */
  parent?: Reporter
}

/** Tells clients about one session: everything while it is on screen, and its summary always. */
export class Reporter implements ReplyListener {
  readonly #options: ReporterOptions
  readonly #feed: Feed
  readonly #running = new Map<string, number>()
  /** The waits for the endpoint, by who waits: this session, one of its subagents, or the judge of a call. */
  readonly #retries = new Map<string, Retry>()
  #title: string
  #isCompacting = false
  #isWatched = false
  #isUnread = false
  #reported: SessionSummary | undefined

  constructor(options: ReporterOptions) {
    const { header, entries } = options.log
    this.#options = options
    this.#title = latest(entries, 'title')?.title ?? ''
    this.#feed = new Feed((seq, event) => {
      if (this.#isWatched) options.emit({ type: 'session', sessionId: header.id, seq, event })
    })
  }

  get isWatched(): boolean {
    return this.#isWatched
  }

  get summary(): SessionSummary {
    const { header, path } = this.#options.log
    const state = this.#state
    const lastTurn = path.findLast((entry) => entry.type === 'user' || entry.type === 'turn-end')
    return {
      id: header.id,
      root: header.cwd,
      title: this.#title,
      // A fork is newer than the turns that it copied.
      updatedAt: Math.max(lastTurn?.at ?? 0, header.createdAt),
      status: statusOf(path, state),
      activity: activityOf(path, state),
      unread: this.#isUnread,
    }
  }

  watch(): SessionSnapshot {
    this.#isWatched = true
    this.#isUnread = false
    this.#reportSummary()
    const transcript = applyEntries(emptyTranscript, this.#options.log.path)
    return { ...this.#feed.position, transcript, state: this.#state }
  }

  unwatch(): void {
    this.#isWatched = false
  }

  stateChanged(): void {
    this.#feed.publish({ type: 'state', state: this.#state })
    this.#reportSummary()
  }

  becameIdle(): void {
    this.#isUnread = !this.#isWatched
    this.stateChanged()
  }

  logged(entry: Entry): void {
    this.#feed.publish({ type: 'entry', entry })
    if (entry.type === 'result' && this.#running.delete(entry.callId)) this.stateChanged()
    if (entry.type === 'turn-end') this.#running.clear()
    if (entry.type === 'assistant' || entry.type === 'turn-end') this.#setRetry(null)
    if (entry.type === 'title') this.#title = entry.title
    if (entry.type === 'title' || entry.type === 'restore-end') this.stateChanged()
  }

  callStarted(callId: string): void {
    this.#running.set(callId, Date.now())
    this.stateChanged()
  }

  showOutput(callId: string, output: string): void {
    if (this.#running.has(callId)) this.#feed.stream({ output: { [callId]: output } })
  }

  delta(delta: Parameters<ReplyListener['delta']>[0]): void {
    this.#setRetry(null)
    this.#feed.stream(delta)
  }

  retrying(retry: Retry): void {
    this.#feed.publish({ type: 'reply-discarded' })
    this.#setRetry(retry)
  }

  /** Shows that `waiter` waits for the endpoint, or with `null` that the wait is over. */
  showRetry(waiter: string, retry: Retry | null): void {
    if (retry) this.#retries.set(waiter, retry)
    else if (!this.#retries.delete(waiter)) return
    this.stateChanged()
    this.#options.parent?.showRetry(waiter, retry)
  }

  showCompaction(isCompacting: boolean): void {
    // An overflow can come in the middle of a reply.
    if (isCompacting) this.#feed.publish({ type: 'reply-discarded' })
    this.#isCompacting = isCompacting
    this.#setRetry(null)
    this.stateChanged()
  }

  get #state(): SessionState {
    return {
      ...this.#options.state(),
      running: Object.fromEntries(this.#running),
      retry: this.#retries.values().next().value ?? null,
      isCompacting: this.#isCompacting,
    }
  }

  #setRetry(retry: Retry | null): void {
    this.showRetry(this.#options.log.header.id, retry)
  }

  #reportSummary(): void {
    const { summary } = this
    if (isDeepStrictEqual(summary, this.#reported)) return
    this.#reported = summary
    this.#options.emit({ type: 'summary', summary })
  }
}
