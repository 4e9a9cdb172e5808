import { waitFor } from '../../system/waiting'

/** Lets only so much work run at once, in the order asked. */
export class Slots {
  readonly #waiting = new Set<() => void>()

  constructor(private free: number) {}

  /** Throws the signal's reason if that comes before a slot does. */
  async hold<Value>(signal: AbortSignal, work: () => Promise<Value>): Promise<Value> {
    signal.throwIfAborted()
    if (this.free > 0) this.free--
    else await this.#wait(signal)
    try {
      return await work()
    } finally {
      const [next] = this.#waiting
      if (next && this.#waiting.delete(next)) next()
      else this.free++
    }
  }

  async #wait(signal: AbortSignal): Promise<void> {
    let wake = (): void => {}
    const turn = new Promise<void>((resolve) => this.#waiting.add((wake = resolve)))
    await waitFor(turn, null, signal)
    if (this.#waiting.delete(wake)) throw signal.reason
  }
}
