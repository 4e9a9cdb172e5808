import type { Delta } from './protocol'

const OPEN = '<think>'
const CLOSE = '</think>'

/** The text with its code spans and fences, closed or not, blanked out. Positions stay the same. */
export function withoutCode(text: string): string {
  return text.replace(/(`{3,}|~{3,})[^]*?(\1|$)|`[^`\n]*`/g, (code) => ' '.repeat(code.length))
}

/** Gathers a reply's text and reasoning, and moves what is between `<think>` tags to the reasoning. */
export class Writing {
  readonly #onDelta: (delta: Delta) => void
  #place: 'start' | 'thinking' | 'after-thinking' | 'answer' = 'start'
  /** What may turn out to be part of a tag. */
  #held = ''
  #text = ''
  #reasoning = ''

  constructor(onDelta: (delta: Delta) => void) {
    this.#onDelta = onDelta
  }

  addReasoning(reasoning: string): void {
    this.#reasoning += reasoning
    if (reasoning) this.#onDelta({ reasoning })
  }

  addText(piece: string): void {
    let text = this.#held + piece
    this.#held = ''
    if (this.#place === 'start') {
      const start = text.trimStart()
      const tag = [OPEN, CLOSE].find((each) => start.startsWith(each))
      if (!tag && (OPEN.startsWith(start) || CLOSE.startsWith(start))) {
        this.#held = text
        return
      }
      this.#place = tag ? 'thinking' : 'answer'
      if (tag) text = tag === OPEN ? start.slice(OPEN.length) : start
    }
    if (this.#place === 'thinking') text = this.#think(text)
    if (this.#place === 'after-thinking') {
      text = text.trimStart()
      if (text) this.#place = 'answer'
    }
    this.#show(text)
  }

  finish(): { text: string; reasoning: string } {
    if (this.#place === 'thinking') this.addReasoning(this.#held)
    else this.#show(this.#held)
    this.#held = ''
    const text = this.#text
    const end = this.#reasoning === '' ? loneClosingTag(text) : -1
    if (end < 0) return { text, reasoning: this.#reasoning }
    return { text: text.slice(end + CLOSE.length).trimStart(), reasoning: text.slice(0, end).trim() }
  }

  /** Gives what follows the closing tag. */
  #think(text: string): string {
    const end = text.indexOf(CLOSE)
    if (end >= 0) {
      this.addReasoning(text.slice(0, end))
      this.#place = 'after-thinking'
      return text.slice(end + CLOSE.length)
    }
    const last = text.lastIndexOf('<')
    if (last >= 0 && CLOSE.startsWith(text.slice(last))) this.#held = text.slice(last)
    this.addReasoning(text.slice(0, text.length - this.#held.length))
    return ''
  }

  #show(text: string): void {
    this.#text += text
    if (text) this.#onDelta({ text })
  }
}

/** Some chat templates put the opening tag in the prompt. A tag in code or in a sentence is only mentioned. */
function loneClosingTag(text: string): number {
  if (!text.includes(CLOSE)) return -1
  const prose = withoutCode(text)
  const at = prose.indexOf(CLOSE)
  if (at < 0 || prose.slice(0, at).includes(OPEN)) return -1
  const isMentioned = /[ "'“「(]/.test(text.charAt(at - 1)) && text.charAt(at + CLOSE.length) !== '\n'
  return isMentioned ? -1 : at
}
