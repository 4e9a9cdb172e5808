import { isUtf8 } from 'node:buffer'
import iconv from 'iconv-lite'
import { findEncoding } from '../text/encoding-names'

export const BINARY_NOTE = '[binary data]\n'

/** A line with no end is decoded in pieces of this size, so that memory stays flat. */
const MAX_PIECE_BYTES = 16_384
const LINE_FEED = 0x0a
const CARRIAGE_RETURN = 0x0d

/**
 * Turns the bytes of one pipe into text. One command often mixes encodings (`cat` of a GBK file among
 * UTF-8 messages), so each line is UTF-8 if it is valid as that, and otherwise has the named encoding.
 * How the bytes were chunked makes no difference.
 */
export class OutputDecoder {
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
    for (let end = pieceEnd(bytes, start); end !== null; end = pieceEnd(bytes, start)) {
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
function pieceEnd(bytes: Buffer, start: number): number | null {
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
