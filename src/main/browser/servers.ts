/** The ports that one worktree's jobs and terminals listen on. Addresses in their output are not trusted. */
export class OwnServers {
  readonly #holders = new Set<{ ports(): Promise<number[]> }>()

  /** Returns a function that removes the holder. */
  add(holder: { ports(): Promise<number[]> }): () => void {
    this.#holders.add(holder)
    return () => void this.#holders.delete(holder)
  }

  async ports(): Promise<number[]> {
    const found = await Promise.all([...this.#holders].map((holder) => holder.ports()))
    return [...new Set(found.flat())].sort((one, other) => one - other)
  }
}
