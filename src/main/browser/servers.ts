/** The ports that one worktree's jobs and terminals listen on. Printed addresses are not believed. */
export class OwnServers {
  readonly #holders = new Set<{ ports(): Promise<number[]> }>()

  /** Gives the function that takes it off again. */
  add(holder: { ports(): Promise<number[]> }): () => void {
    this.#holders.add(holder)
    return () => void this.#holders.delete(holder)
  }

  async ports(): Promise<number[]> {
    const found = await Promise.all([...this.#holders].map((holder) => holder.ports()))
    return [...new Set(found.flat())].sort((one, other) => one - other)
  }
}
