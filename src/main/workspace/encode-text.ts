import iconv from 'iconv-lite'
import { Refusal } from '#contract/problems'
import { type DecodedText, REPLACEMENT } from './text'

const MAX_CHARACTER_BYTES = 4
const MAX_EDIT_DISTANCE = 1000
/** A run of ASCII within a line, or one other character. Big5 stores Ê with a second accent as one. */
const PIECE = /[\t -~]+|[Êê][\u0304\u030c]|[^]/gu

/**
 * Why an edit cannot be stored. `unfit`: the encoding has no such character. `undecoded`: the edit would
 * lose or invent bytes that could not be decoded. `unclear`: the bytes to keep cannot be worked out.
 */
export type Unstorable = { cause: 'unfit'; character: string } | { cause: 'undecoded' | 'unclear' }

interface Piece {
  text: string
  bytes: Buffer
}

/** The bytes of `old` edited to read `text`. What the edit leaves alone keeps its very bytes. */
export async function encodeText(text: string, old: DecodedText): Promise<Buffer | Unstorable> {
  // It is what is left of a reading in another encoding, and GB18030 or UTF-16 would store it.
  if (old.encoding !== 'utf-8' && text.includes(REPLACEMENT) && !old.text.includes(REPLACEMENT))
    return { cause: 'unfit', character: REPLACEMENT }
  const mark = old.bom ? '\ufeff' : ''
  const [before, after] = [mark + old.text, mark + text]
  const codec = new Codec(old.encoding)
  const bytes = codec.encode(after)
  const back = codec.decode(bytes)
  if (codec.encode(before).equals(old.bytes) && back === after) return bytes

  const known = new Set(before)
  const character = [...new Set(after)].find(
    (one) => !known.has(one) && codec.decode(codec.encode(one)) !== one,
  )
  if (character) return { cause: 'unfit', character }

  // The file has bytes that could not be decoded, or a character that its encoding stores in two ways.
  const pieces = codec.split(old.bytes, before)
  if (!pieces) return { cause: 'unclear' }
  const wanted = after.match(PIECE) ?? []
  // Pieces that look the same may differ in bytes. A match from each end agrees unless that matters.
  const forward = await reusePieces(pieces, wanted, old, codec)
  const backward = await reusePieces(pieces.toReversed(), wanted.toReversed(), old, codec)
  if (!Array.isArray(forward)) return forward
  if (!Array.isArray(backward)) return backward
  const rest = old.bytes.subarray(pieces.reduce((length, piece) => length + piece.bytes.length, 0))
  const kept = Buffer.concat([...forward, rest])
  const isSure = kept.equals(Buffer.concat([...backward.reverse(), rest])) && codec.decode(kept) === after
  return isSure ? kept : { cause: 'unclear' }
}

/** `encodeText` for a save that the user asked for. */
export async function encodeOrRefuse(text: string, old: DecodedText, name: string): Promise<Buffer> {
  const bytes = await encodeText(text, old)
  if (!('cause' in bytes)) return bytes
  throw bytes.cause === 'unfit'
    ? new Refusal('file-encoding', `${bytes.character} (${old.encoding})`)
    : new Refusal('file-not-editable', name)
}

/** The bytes for each of `wanted`, taken from `pieces` where the edit has kept it. */
async function reusePieces(
  pieces: Piece[],
  wanted: string[],
  { source }: DecodedText,
  codec: Codec,
): Promise<Buffer[] | Unstorable> {
  const matches = await matchPieces(
    pieces.map(({ text }) => text),
    wanted,
  )
  const reused = new Set(matches)
  const removed = new Map<string, Buffer[]>()
  for (const [index, { text, bytes }] of pieces.entries()) {
    if (reused.has(index) || isAscii(text)) continue
    // Text that nobody could read is not given up.
    if (source === 'unknown') return { cause: 'undecoded' }
    const forms = removed.get(text) ?? []
    if (!forms.some((form) => form.equals(bytes))) removed.set(text, [...forms, bytes])
  }
  const result: Buffer[] = []
  for (const [index, text] of wanted.entries()) {
    const kept = pieces[matches[index] ?? -1]?.bytes
    const [moved, otherForm] = removed.get(text) ?? []
    if (!kept && (text === REPLACEMENT || (source === 'unknown' && !isAscii(text))))
      return { cause: 'undecoded' }
    if (!kept && otherForm) return { cause: 'unclear' }
    result.push(kept ?? moved ?? codec.encode(text))
  }
  return result
}

/** For each of `after`, its index in `before`, or -1 where it is new. */
async function matchPieces(before: string[], after: string[]): Promise<number[]> {
  const { diffArrays } = await import('diff')
  const changes = diffArrays(before, after, { maxEditLength: MAX_EDIT_DISTANCE })
  if (!changes) return matchEnds(before, after)
  let position = 0
  return changes.flatMap(({ added, removed, value }) => {
    if (added) return value.map(() => -1)
    const indexes = value.map(() => position++)
    return removed ? [] : indexes
  })
}

/** For a change too large to compare: only the common start and end count as kept. */
function matchEnds(before: string[], after: string[]): number[] {
  const shorter = Math.min(before.length, after.length)
  let [start, end] = [0, 0]
  while (start < shorter && before[start] === after[start]) start++
  while (start + end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++
  const shift = before.length - after.length
  return after.map((_, index) => (index < start ? index : index >= after.length - end ? index + shift : -1))
}

function isAscii(text: string): boolean {
  return text < '\x80'
}

class Codec {
  readonly #encoding: string

  constructor(encoding: string) {
    this.#encoding = encoding
  }

  encode(text: string): Buffer {
    return iconv.encode(text, this.#encoding, { addBOM: false })
  }

  decode(bytes: Buffer): string {
    return iconv.decode(bytes, this.#encoding, { stripBOM: false })
  }

  /** Pairs each piece of `text` with the bytes that it was decoded from. */
  split(bytes: Buffer, text: string): Piece[] | null {
    const pieces: Piece[] = []
    let start = 0
    for (const [piece] of text.matchAll(PIECE)) {
      const usual = this.encode(piece)
      let end = start + usual.length
      if (piece === REPLACEMENT || !usual.equals(bytes.subarray(start, end))) {
        end = start + MAX_CHARACTER_BYTES
        while (end > start && this.decode(bytes.subarray(start, end)) !== piece) end--
      }
      if (end === start) return null
      pieces.push({ text: piece, bytes: bytes.subarray(start, end) })
      start = end
    }
    return pieces
  }
}
