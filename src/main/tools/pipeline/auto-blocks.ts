const MAX_IN_A_ROW = 3
const MAX_IN_ALL = 20

/** Counts what auto mode blocks. After too much it pauses, and the user is asked instead. */
export class AutoBlocks {
  #inARow = 0
  #inAll = 0

  get isPaused(): boolean {
    return this.#inARow >= MAX_IN_A_ROW || this.#inAll >= MAX_IN_ALL
  }

  get hasCounted(): boolean {
    return this.#inAll > 0
  }

  blocked(): void {
    this.#inARow++
    this.#inAll++
  }

  /** By the judge, or by the user during a pause, which that ends. */
  allowed(): void {
    this.#inARow = 0
    if (this.#inAll >= MAX_IN_ALL) this.#inAll = 0
  }
}
