/* oxlint-disable no-control-regex -- Control characters are what this file is about. */
import { isUtf8 } from 'node:buffer'
import iconv from 'iconv-lite'
import type { Secrets } from '../../system/secrets/secrets'
import { findEncoding } from '../text/text'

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
  #held = nothingHeld()

  constructor(
    private readonly secrets: Secrets,
    encoding: string | null,
  ) {
    this.#decoder = new OutputDecoder(encoding)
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
    return collapseLines(held, concealKeys(held, stripEscapes(held, text), this.secrets))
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
  const [shown, keyStart] = secrets.concealPiece(held.keyStart + more)
  held.keyStart = keyStart
  return shown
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

const BINARY_NOTE = '[binary data]\n'

/** A line with no end is decoded in pieces of this size, so that memory stays flat. */
const MAX_PIECE_BYTES = 16_384
const LINE_FEED = 0x0a
const CARRIAGE_RETURN = 0x0d

/**
 * Turns the bytes of one pipe into text. One command often mixes encodings (`cat` of a GBK file among
 * UTF-8 messages), so each line is UTF-8 if it is valid as that, and otherwise has the named encoding.
 * How the bytes were chunked makes no difference.
 */
class OutputDecoder {
  readonly #encoding: string
  #pending: Buffer = Buffer.alloc(0)
  #inBinary = false

  constructor(encoding: string | null) {
    this.#encoding = findEncoding(encoding ?? '') ?? 'utf-8'
  }

  write(chunk: Buffer): string {
    const bytes = Buffer.concat([this.#pending, chunk])
    const whole = Math.max(bytes.lastIndexOf(LINE_FEED), bytes.lastIndexOf(CARRIAGE_RETURN)) + 1
    let start = !this.#inBinary && isUtf8(bytes.subarray(0, whole)) ? whole : 0
    let text = bytes.toString('utf8', 0, start)
    for (let end = findPieceEnd(bytes, start); end !== null; end = findPieceEnd(bytes, start)) {
      text += this.#take(bytes.subarray(start, end))
      start = end
    }
    this.#pending = bytes.subarray(start)
    return text
  }

  /** The unfinished line as it reads so far. It will come again from `write` or `end`. */
  peek(): string {
    const text = new TextDecoder().decode(this.#pending, { stream: true })
    return text.includes('\ufffd') ? (this.#decode(this.#pending) ?? '') : text
  }

  end(): string {
    const text = this.#take(this.#pending)
    this.#pending = Buffer.alloc(0)
    return text
  }

  #take(piece: Buffer): string {
    const text = this.#decode(piece)
    const note = this.#inBinary ? '' : BINARY_NOTE
    this.#inBinary = text === null
    return text ?? note
  }

  /** `null` for binary data. */
  #decode(piece: Buffer): string | null {
    if (isUtf8(piece)) {
      const noise = this.#inBinary && (piece.length < 2 || piece.some(isBinaryByte))
      return noise ? null : piece.toString()
    }
    if (piece.some(isBinaryByte)) return null
    const text = iconv.decode(piece, this.#encoding)
    return this.#inBinary && text.includes('\ufffd') ? null : text
  }
}

/** Where the piece that begins at `start` ends, or `null` until more bytes come. */
function findPieceEnd(bytes: Buffer, start: number): number | null {
  const limit = start + MAX_PIECE_BYTES
  for (let index = start; index < Math.min(limit, bytes.length); index++) {
    if (bytes[index] === LINE_FEED || bytes[index] === CARRIAGE_RETURN) return index + 1
  }
  if (bytes.length <= limit) return null

  let end = limit
  while (end > limit - 3 && (bytes.readUInt8(end) & 0xc0) === 0x80) end--
  if (isUtf8(bytes.subarray(start, end))) return end
  // No double-byte encoding uses a byte below "0" within a character.
  const safe = bytes.subarray(start, limit).findLastIndex((byte) => byte < 0x30)
  return safe < 0 ? limit : start + safe + 1
}

/** Control characters other than those that terminals act on. */
function isBinaryByte(byte: number): boolean {
  return byte < 0x07 || (byte > 0x0f && byte < 0x20 && byte !== 0x1b)
}
