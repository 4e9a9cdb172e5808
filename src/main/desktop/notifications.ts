import { Notification } from 'electron'
import type { SessionSummary } from '#contract/events'
import { folderName } from './app-model'
import type { Host } from './engines'
import type { Words } from './words'

export interface NotifierOptions {
  words(): Words
  /** Whether the user is looking at this session right now. */
  isInView(sessionId: string): boolean
  show(host: Host, summary: SessionSummary): void
}

/** Tells the user when a session that they cannot see has finished or needs them. */
export class Notifier {
  readonly #working = new Set<string>()
  /** One for each session. A notification that is garbage collected loses its click handler. */
  readonly #shown = new Map<string, Notification>()
  #isSilent = false

  constructor(private readonly options: NotifierOptions) {}

  /** Quitting stops every turn, which needs no notification. */
  silence(): void {
    this.#isSilent = true
  }

  observe(host: Host, summary: SessionSummary): void {
    const { id, status } = summary
    if (status === 'working') {
      this.#working.add(id)
      this.#shown.get(id)?.close()
      this.#shown.delete(id)
      return
    }
    const wasWorking = this.#working.delete(id)
    if (!wasWorking || this.#isSilent || this.options.isInView(id) || !Notification.isSupported()) return

    const body = `${this.options.words()[status]} · ${folderName(summary.root)}`
    const notification = new Notification({ title: summary.title, body })
    notification.on('click', () => this.options.show(host, summary))
    notification.show()
    this.#shown.set(id, notification)
  }
}
