/** Those who want to hear that something has changed. */
export class Listeners {
  readonly #listeners = new Set<() => void>()

  /** Gives the function that takes the listener off again. */
  add(listener: () => void): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  notify(): void {
    for (const listener of this.#listeners) listener()
  }
}
