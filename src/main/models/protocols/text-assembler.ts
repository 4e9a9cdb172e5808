import type { Delta } from './protocol'

const OPEN = '<think>'
const CLOSE = '</think>'

/** The text with its code spans and fences, closed or not, blanked out. Positions stay the same. */
export function blankOutCode(text: string): string {
  return text.replace(/(`{3,}|~{3,})[^]*?(\1|$)|`[^`\n]*`/g, (code) => ' '.repeat(code.length))
}

/** Gathers a reply's text and reasoning, and moves what is between `<think>` tags to the reasoning. */
export class TextAssembler {
  #state: 'start' | 'thinking' | 'after-thinking' | 'answer' = 'start'
  /** What may turn out to be part of a tag. */
  #pending = ''
  #text = ''
  #reasoning = ''

  constructor(private readonly onDelta: (delta: Delta) => void) {}

  addReasoning(reasoning: string): void {
    this.#reasoning += reasoning
    if (reasoning) this.onDelta({ reasoning })
  }

  addText(piece: string): void {
    let text = this.#pending + piece
    this.#pending = ''
    if (this.#state === 'start') {
      const start = text.trimStart()
      const tag = [OPEN, CLOSE].find((each) => start.startsWith(each))
      if (!tag && (OPEN.startsWith(start) || CLOSE.startsWith(start))) {
        this.#pending = text
        return
      }
      this.#state = tag ? 'thinking' : 'answer'
      if (tag) text = tag === OPEN ? start.slice(OPEN.length) : start
    }
    if (this.#state === 'thinking') text = this.#addThinking(text)
    if (this.#state === 'after-thinking') {
      text = text.trimStart()
      if (text) this.#state = 'answer'
    }
    this.#show(text)
  }

  finish(): { text: string; reasoning: string } {
    if (this.#state === 'thinking') this.addReasoning(this.#pending)
    else this.#show(this.#pending)
    this.#pending = ''
    const text = this.#text
    const end = this.#reasoning === '' ? findLoneClosingTag(text) : -1
    if (end < 0) return { text, reasoning: this.#reasoning }
    return { text: text.slice(end + CLOSE.length).trimStart(), reasoning: text.slice(0, end).trim() }
  }

  /** Gives what follows the closing tag. */
  #addThinking(text: string): string {
    const end = text.indexOf(CLOSE)
    if (end >= 0) {
      this.addReasoning(text.slice(0, end))
      this.#state = 'after-thinking'
      return text.slice(end + CLOSE.length)
    }
    const last = text.lastIndexOf('<')
    if (last >= 0 && CLOSE.startsWith(text.slice(last))) this.#pending = text.slice(last)
    this.addReasoning(text.slice(0, text.length - this.#pending.length))
    return ''
  }

  #show(text: string): void {
    this.#text += text
    if (text) this.onDelta({ text })
  }
}

/** Some chat templates put the opening tag in the prompt. A tag in code or in a sentence is only mentioned. */
function findLoneClosingTag(text: string): number {
  if (!text.includes(CLOSE)) return -1
  const prose = blankOutCode(text)
  const at = prose.indexOf(CLOSE)
  if (at < 0 || prose.slice(0, at).includes(OPEN)) return -1
  const isMentioned = /[ "'“「(]/.test(text.charAt(at - 1)) && text.charAt(at + CLOSE.length) !== '\n'
  return isMentioned ? -1 : at
}
