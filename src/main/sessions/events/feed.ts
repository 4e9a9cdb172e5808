import type { Live, LiveDelta, SessionEvent } from '#contract/events'
import { addDelta, advanceLive, noLive } from '#contract/live'

/** Text reads as smoothly at 30 frames a second, and the frames between are free for typing. */
const BATCH_MS = 33

/** Numbers a session's events and gathers its deltas into one for every other frame. */
export class Feed {
  readonly #send: (seq: number, event: SessionEvent) => void
  #seq = 0
  #live = noLive
  #batch: Live | null = null
  #timer: NodeJS.Timeout | undefined

  constructor(send: (seq: number, event: SessionEvent) => void) {
    this.#send = send
  }

  /** Where a new subscriber starts. Deltas that are still being gathered reach it as the next event. */
  get position(): { seq: number; live: Live } {
    return { seq: this.#seq, live: this.#live }
  }

  stream(delta: LiveDelta): void {
    this.#batch = addDelta(this.#batch ?? { ...noLive, calling: this.#live.calling }, delta)
    this.#timer ??= setTimeout(() => this.#flush(), BATCH_MS)
  }

  publish(event: SessionEvent): void {
    this.#flush()
    this.#emit(event)
  }

  #flush(): void {
    clearTimeout(this.#timer)
    this.#timer = undefined
    const delta = this.#batch
    this.#batch = null
    if (delta) this.#emit({ type: 'delta', delta })
  }

  #emit(event: SessionEvent): void {
    this.#live = advanceLive(this.#live, event)
    this.#send(++this.#seq, event)
  }
}
