import { isUtf8 } from 'node:buffer'
import iconv from 'iconv-lite'

export const BINARY_NOTE = '[binary data]\n'

/** A line with no end is decoded in pieces of this size, so that memory stays flat. */
const MAX_PIECE_BYTES = 16_384
const LINE_FEED = 0x0a
const CARRIAGE_RETURN = 0x0d

/**
 * Turns the bytes of one pipe into text. One command often mixes encodings (`cat` of a GBK file among
 * UTF-8 messages), so each line is judged by itself. How the bytes were chunked makes no difference.
 */
export class OutputDecoder {
  readonly #codePage: string | null
  #pending: Buffer = Buffer.alloc(0)
  #inBinary = false

  constructor(codePage: string | null) {
    this.#codePage = codePage && iconv.encodingExists(codePage) ? codePage : null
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

    const asUtf8 = piece.toString()
    if (isDamagedUtf8(asUtf8)) return asUtf8
    if (looksLikeGbk(piece) && !this.#codePage) return iconv.decode(piece, 'gb18030')
    if (this.#inBinary) return null
    return iconv.decode(piece, this.#codePage ?? 'windows-1252')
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

/** UTF-8 with a character cut short, as `head -c` leaves it, has more good characters than bad. */
function isDamagedUtf8(text: string): boolean {
  const bad = text.match(/\ufffd/g)?.length ?? 0
  const good = text.match(/[\u0800-\ufffc]/g)?.length ?? 0
  return good >= bad
}

/** Western text also pairs up ("ül" in "Müller"), but seldom with both bytes high, as common Chinese does. */
function looksLikeGbk(bytes: Buffer): boolean {
  let balance = 0
  for (let index = 0; index < bytes.length; index++) {
    if (bytes.readUInt8(index) < 0x80) continue
    const second = bytes[++index] ?? 0
    balance += second >= 0xa1 ? 1 : -1
  }
  return balance > 0
}
