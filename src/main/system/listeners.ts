/** Callbacks for one kind of change or event. */
export class Listeners<Value = void> {
  readonly #listeners = new Set<(value: Value) => void>()

  /** Returns a function that removes the listener. */
  add(listener: (value: Value) => void): () => void {
    this.#listeners.add(listener)
    return () => void this.#listeners.delete(listener)
  }

  notify(value: Value): void {
    for (const listener of this.#listeners) listener(value)
  }
}
