/* oxlint-disable no-control-regex -- Control characters are what this file is about. */
import type { Secrets } from '../../system/secrets/secrets'
import { OutputDecoder } from './output-decoder'

// Each part is bounded, so that a stray ESC cannot swallow the output after it.
const ESCAPE =
  /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}[@-~]|[\]PX^_][^\x07\x1b\r\n]{0,4096}(?:\x07|\x1b\\)|[ -/]{0,4}[0-~])/g
const UNFINISHED_ESCAPE = /\x1b(?:\[[0-?]{0,64}[ -/]{0,4}|[\]PX^_][^\x07\x1b\r\n]{0,4096}\x1b?|[ -/]{0,4})$/
const TO_FIRST_COLUMN = /^\x1b\[[01]?G$/
const CONTROLS = /[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]+/g

/** A longer line is no progress bar, and is passed on without waiting for its end. */
const MAX_REDRAWN_LINE = 4096

/** What each step holds back until it has seen more. */
interface Held {
  escape: string
  keyStart: string
  line: string
  /** A carriage return has come, so more text replaces `line`. */
  returned: boolean
  /** The start of the current line has been passed on. */
  long: boolean
}

/** Turns one pipe's bytes into what a person would read: no escapes, no keys, a progress bar's last state. */
export class OutputCleaner {
  readonly #decoder: OutputDecoder
  readonly #secrets: Secrets
  #held = nothingHeld()

  constructor(secrets: Secrets, encoding: string | null) {
    this.#decoder = new OutputDecoder(encoding)
    this.#secrets = secrets
  }

  /** Gives the text that can no longer change. */
  write(chunk: Buffer): string {
    return this.#clean(this.#held, this.#decoder.write(chunk))
  }

  /** The rest as it reads so far, such as a prompt or a progress bar. */
  peek(): string {
    const held = { ...this.#held }
    return this.#clean(held, this.#decoder.peek()) + held.line
  }

  end(): string {
    const held = this.#held
    this.#held = nothingHeld()
    return this.#clean(held, this.#decoder.end()) + collapseLines(held, held.keyStart) + held.line
  }

  #clean(held: Held, text: string): string {
    // Keys come after escapes, since `grep --color` puts escapes in the middle of one.
    return collapseLines(held, concealKeys(held, stripEscapes(held, text), this.#secrets))
  }
}

function nothingHeld(): Held {
  return { escape: '', keyStart: '', line: '', returned: false, long: false }
}

function stripEscapes(held: Held, more: string): string {
  const text = held.escape + more
  if (!text.includes('\x1b')) return text.replace(CONTROLS, '')
  held.escape = UNFINISHED_ESCAPE.exec(text)?.[0] ?? ''
  return text
    .slice(0, text.length - held.escape.length)
    .replace(ESCAPE, (escape) => (TO_FIRST_COLUMN.test(escape) ? '\r' : ''))
    .replace(CONTROLS, '')
}

function concealKeys(held: Held, more: string, secrets: Secrets): string {
  const text = secrets.conceal(held.keyStart + more)
  let length = 0
  for (const key of secrets.hidden) {
    for (let size = key.length - 1; size > length; size--)
      if (text.endsWith(key.slice(0, size))) length = size
  }
  held.keyStart = text.slice(text.length - length)
  return text.slice(0, text.length - length)
}

function collapseLines(held: Held, text: string): string {
  let finished = ''
  for (const [index, run] of text.split('\r').entries()) {
    if (index > 0) held.returned = true
    const first = run.indexOf('\n')
    if (first < 0) {
      finished += extendLine(held, run)
      continue
    }
    const last = run.lastIndexOf('\n') + 1
    finished += extendLine(held, run.slice(0, first)) + held.line + run.slice(first, last)
    held.line = ''
    held.returned = held.long = false
    finished += extendLine(held, run.slice(last))
  }
  return finished
}

function extendLine(held: Held, text: string): string {
  if (!text) return ''
  const lineBreak = held.returned && held.long ? '\n' : ''
  if (held.returned) {
    held.line = ''
    held.returned = held.long = false
  }
  const line = held.line + text
  held.long ||= line.length > MAX_REDRAWN_LINE
  held.line = held.long ? '' : line
  return held.long ? lineBreak + line : lineBreak
}
