/** Runs work that shares a key one piece at a time, in the order asked, within this process. */
export class Locks {
  readonly #last = new Map<string, Promise<unknown>>()

  /** All keys are queued for in one step, so two holders cannot deadlock. */
  async hold<Value>(keys: readonly string[], work: () => Promise<Value>): Promise<Value> {
    const earlier = keys.flatMap((key) => this.#last.get(key) ?? [])
    const turn = Promise.allSettled(earlier).then(work)
    for (const key of keys) this.#last.set(key, turn)
    try {
      return await turn
    } finally {
      for (const key of keys) if (this.#last.get(key) === turn) this.#last.delete(key)
    }
  }
}
