import { powerSaveBlocker } from 'electron'
import type { SessionSummary } from '#contract/events'

/** Keeps the computer from sleeping while any session works. The screen may still turn off. */
export class KeepAwake {
  readonly #working = new Set<string>()
  #blocker: number | null = null

  /** A session that waits for the user is not working. */
  observe({ id, status }: Pick<SessionSummary, 'id' | 'status'>): void {
    if (status === 'working') this.#working.add(id)
    else this.#working.delete(id)

    if (this.#working.size > 0) this.#blocker ??= powerSaveBlocker.start('prevent-app-suspension')
    else if (this.#blocker !== null) {
      powerSaveBlocker.stop(this.#blocker)
      this.#blocker = null
    }
  }
}
