import { cutAt } from '../files/line-window'

/** `text` is output that the model wants to read, such as a file or a diff. From a `log` the model wants only the failures. */
export type OutputKind = 'text' | 'log'

const SIZES = {
  text: { whole: 27_000, head: 9000, tail: 18_000 },
  log: { whole: 8000, head: 600, tail: 2500 },
} satisfies Record<OutputKind, unknown>
const FAILURE_CHARACTERS = 5000
/** Failures are looked for in this much of the start. */
const SEARCHED_CHARACTERS = 2_000_000
/** How far a cut moves to fall between lines. */
const LINE_SEARCH = 500

/** No output longer than this is given whole. That leaves space in a result for the notes around it. */
export const EXCERPT_CHARACTERS = SIZES.text.whole

/** The last characters of a text, never starting with half of a surrogate pair. */
export function takeEnd(text: string, length: number): string {
  const tail = text.slice(-length)
  return /^[\udc00-\udfff]/.test(tail) ? tail.slice(1) : tail
}

/** The start and the end of a text of any length, in bounded memory. */
export class OutputExcerpt {
  #head = ''
  #tail = ''
  #length = 0

  add(text: string): void {
    this.#head += text.slice(0, SEARCHED_CHARACTERS - this.#head.length)
    const { tail } = SIZES.text
    this.#tail = text.length > tail ? text : this.#tail + text
    // Trimming copies the text, so it waits until there is a good deal to drop.
    if (this.#tail.length > 2 * tail) this.#tail = this.#tail.slice(-tail)
    this.#length += text.length
  }

  isCut(kind: OutputKind): boolean {
    return this.#length > SIZES[kind].whole
  }

  /** `whereIsRest` tells the model how to get what is left out. */
  render(kind: OutputKind, whereIsRest: string): string {
    if (!this.isCut(kind)) return this.#head
    let head = cutAt(this.#head, SIZES[kind].head)
    let tail = takeEnd(this.#tail, SIZES[kind].tail)
    const headEnd = head.lastIndexOf('\n') + 1
    const tailStart = tail.indexOf('\n') + 1
    if (headEnd > head.length - LINE_SEARCH) head = head.slice(0, headEnd)
    if (tailStart < LINE_SEARCH) tail = tail.slice(tailStart)
    const cut = `[${this.#length - head.length - tail.length} characters cut here. ${whereIsRest}]`
    const middle = kind === 'log' ? this.#head.slice(head.length, this.#length - tail.length) : ''
    const failures = findFailureLines(middle, head.split('\n').length, FAILURE_CHARACTERS)
    const kept =
      failures && `[Lines from the cut that look like failures:]\n${failures}\n[The end of the output:]\n`
    return `${head}\n${cut}\n${kept || '\n'}${tail}`
  }
}

const FAILURE =
  /\b(fail(s|ed|ures?|ing)?|errors?|fatal|panic(ked)?|traceback|not ok|assert(ion)?|segmentation fault|undefined reference)\b|[a-z](Error|Exception)\b|^E {2,}|\bERR[!_]|[✗✕✘×●]|错误|失败/i
/** A test that passes may have any word in its name. */
const SUCCESS =
  /^\W*(ok|pass(ed)?)\b|^\s*[✓✔√]|^=== (RUN|CONT|PAUSE)|^\s*# Subtest|\b(ok|passed)\W*(\[ *\d+%\]|\(?[\d.]+ ?m?s\)?)?$|\b(0|no) (errors?|fail\w*)|-Werror/i
const LINES_BEFORE = 2
const LINES_AFTER = 8
const MAX_LINE_CHARACTERS = 400

/** The lines of a log that report a failure, with some around each, numbered from `firstLine`. */
function findFailureLines(text: string, firstLine: number, maxCharacters: number): string {
  if (!FAILURE.test(text) && !/^E {2,}/m.test(text)) return ''
  const lines = text.split('\n').map((line) => cutAt(line, MAX_LINE_CHARACTERS))
  const shown: string[] = []
  let [remaining, next, omitted] = [maxCharacters, 0, 0]
  for (const [index, line] of lines.entries()) {
    if (!FAILURE.test(line) || SUCCESS.test(line)) continue
    if (remaining <= 0) {
      if (index >= next) omitted++
      continue
    }
    // Once half of the space is used, more failures matter more than their surroundings.
    const [before, after] = remaining > maxCharacters / 2 ? [LINES_BEFORE, LINES_AFTER] : [0, 1]
    const start = Math.max(next, index - before)
    if (start > next || shown.length === 0) shown.push(`[from line ${firstLine + start}]`)
    next = Math.max(next, index + after + 1)
    const around = lines.slice(start, next)
    shown.push(...around)
    remaining -= around.join('\n').length + 20
  }
  return [...shown, ...(omitted > 0 ? [`[${omitted} more such lines]`] : [])].join('\n')
}
