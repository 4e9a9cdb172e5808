import { cutAt } from './line-window'

const HEAD_CHARACTERS = 9000
const TAIL_CHARACTERS = 18_000
/** How far a cut moves to fall between lines. */
const LINE_SEARCH = 500

/** Output up to this length is given whole. It leaves room in a result for the notes around it. */
export const EXCERPT_CHARACTERS = HEAD_CHARACTERS + TAIL_CHARACTERS

/** The last characters of a text, never starting with half of a surrogate pair. */
export function tailOf(text: string, length: number): string {
  const tail = text.slice(-length)
  return /^[\udc00-\udfff]/.test(tail) ? tail.slice(1) : tail
}

/** The start and the end of a text of any length, in constant memory. */
export class OutputExcerpt {
  #head = ''
  #tail = ''
  #length = 0

  add(text: string): void {
    const room = HEAD_CHARACTERS - this.#head.length
    this.#head += text.slice(0, room)
    const rest = text.slice(room)
    this.#tail = rest.length > TAIL_CHARACTERS ? rest : this.#tail + rest
    // Trimming copies the text, so it waits until there is a good deal to drop.
    if (this.#tail.length > 2 * TAIL_CHARACTERS) this.#tail = this.#tail.slice(-TAIL_CHARACTERS)
    this.#length += text.length
  }

  /** `describeCut` is given the number of characters left out, and its words take their place. */
  render(describeCut: (characters: number) => string): string {
    if (this.#length <= EXCERPT_CHARACTERS) return this.#head + this.#tail
    let head = cutAt(this.#head, HEAD_CHARACTERS)
    let tail = tailOf(this.#tail, TAIL_CHARACTERS)
    const headEnd = head.lastIndexOf('\n') + 1
    const tailStart = tail.indexOf('\n') + 1
    if (headEnd > head.length - LINE_SEARCH) head = head.slice(0, headEnd)
    if (tailStart < LINE_SEARCH) tail = tail.slice(tailStart)
    return `${head}\n${describeCut(this.#length - head.length - tail.length)}\n\n${tail}`
  }
}
