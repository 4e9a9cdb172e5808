import { Notification } from 'electron'
import type { SessionSummary } from '#contract/events'
import { nameOf } from './app-model'
import type { Words } from './words'

export interface NotifierOptions {
  words(): Words
  /** Whether the user is looking at this session right now. */
  isInView(sessionId: string): boolean
  show(summary: SessionSummary): void
}

/** Tells the user when a session that they cannot see has finished or needs them. */
export class Notifier {
  readonly #options: NotifierOptions
  readonly #working = new Set<string>()
  /** One a session. A notification that is garbage collected loses its click handler. */
  readonly #shown = new Map<string, Notification>()
  #isSilent = false

  constructor(options: NotifierOptions) {
    this.#options = options
  }

  /** Quitting stops every turn, which is no news. */
  silence(): void {
    this.#isSilent = true
  }

  observe(summary: SessionSummary): void {
    const { id, status } = summary
    if (status === 'working') {
      this.#working.add(id)
      this.#shown.get(id)?.close()
      this.#shown.delete(id)
      return
    }
    const wasWorking = this.#working.delete(id)
    if (!wasWorking || this.#isSilent || this.#options.isInView(id) || !Notification.isSupported()) return

    const body = `${this.#options.words()[status]} · ${nameOf(summary.root)}`
    const notification = new Notification({ title: summary.title, body })
    notification.on('click', () => this.#options.show(summary))
    notification.show()
    this.#shown.set(id, notification)
  }
}
