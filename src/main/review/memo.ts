const MAX_REMEMBERED = 10_000

/** Remembers what is slow to work out. A failure is not remembered, and the oldest results make room. */
export class Memo<Value> {
  readonly #values = new Map<string, Value>()

  async get(key: string, compute: () => Promise<Value>): Promise<Value> {
    const value = this.#values.get(key) ?? (await compute())
    this.#values.delete(key)
    this.#values.set(key, value)
    if (this.#values.size > MAX_REMEMBERED) this.#values.delete(this.#values.keys().next().value ?? key)
    return value
  }
}
