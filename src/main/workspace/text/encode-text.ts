import iconv from 'iconv-lite'
import { CommandError } from '#contract/errors'
import { type DecodedText, REPLACEMENT } from './text'

const MAX_CHARACTER_BYTES = 4
const MAX_EDIT_DISTANCE = 1000
/** A run of ASCII within a line, or one other character. Big5 stores Ê with a second accent as one. */
const PIECE = /[\t -~]+|[Êê][\u0304\u030c]|[^]/gu

const LINE = /[^\r\n]*[\r\n]|[^\r\n]+/g

/**
 * Why an edit cannot be stored. `unfit`: the encoding has no such character. `undecoded`: the edit would
 * lose or invent bytes that could not be decoded. `unclear`: the bytes to keep cannot be worked out.
 */
export type Unstorable = { cause: 'unfit'; character: string } | { cause: 'undecoded' | 'unclear' }

interface Piece {
  text: string
  bytes: Buffer
}

/** The bytes of `old` edited to read `text`. What the edit leaves alone keeps the same bytes. */
export async function encodeText(text: string, old: DecodedText): Promise<Buffer | Unstorable> {
  // A new replacement character comes from a read in the wrong encoding. GB18030 and UTF-16 would store it.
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
  const [had, wanted] = splitTexts(before, after)
  const pieces = codec.pair(had, old.bytes)
  if (!pieces) return { cause: 'unclear' }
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
    ? new CommandError('file-encoding', `${bytes.character} (${old.encoding})`)
    : new CommandError('file-not-editable', name)
}

/** Both texts in pieces. A line that both have equally often stays whole, which keeps a large file quick. */
function splitTexts(before: string, after: string): [string[], string[]] {
  const [old, edited] = [before.match(LINE) ?? [], after.match(LINE) ?? []]
  const surplus = new Map<string, number>()
  for (const line of old) surplus.set(line, (surplus.get(line) ?? 0) + 1)
  for (const line of edited) surplus.set(line, (surplus.get(line) ?? 0) - 1)
  // Where the two texts start to differ, an edit may have joined two lines into one that only looks like another.
  const { start, end } = measureCommonEnds(before, after)
  for (const [text, lines] of [
    [before, old],
    [after, edited],
  ] as const) {
    for (const position of [start, text.length - end]) {
      let offset = 0
      surplus.delete(lines.find(({ length }) => (offset += length) > position) ?? '')
    }
  }
  const split = (line: string): string[] =>
    surplus.get(line) === 0 && /[\r\n]$/.test(line) ? [line] : (line.match(PIECE) ?? [])
  return [old.flatMap(split), edited.flatMap(split)]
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
    // Text that could not be decoded is never removed.
    if (source === 'unknown') return { cause: 'undecoded' }
    const forms = removed.get(text) ?? []
    if (!forms.some((form) => form.equals(bytes))) removed.set(text, [...forms, bytes])
  }
  const result: Buffer[] = []
  for (const [index, text] of wanted.entries()) {
    const kept = pieces[matches[index] ?? -1]?.bytes
    const [moved, otherForm] = removed.get(text) ?? []
    if (!kept && (text.includes(REPLACEMENT) || (source === 'unknown' && !isAscii(text))))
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
  const common = measureCommonEnds(before, after)
  const { start } = common
  const end = Math.min(common.end, before.length - start, after.length - start)
  const shift = before.length - after.length
  return after.map((_, index) => (index < start ? index : index >= after.length - end ? index + shift : -1))
}

/** How much two sequences share at the start and at the end. The two parts may overlap. */
function measureCommonEnds(
  before: string | string[],
  after: string | string[],
): { start: number; end: number } {
  const shorter = Math.min(before.length, after.length)
  let [start, end] = [0, 0]
  while (start < shorter && before[start] === after[start]) start++
  while (end < shorter && before.at(-1 - end) === after.at(-1 - end)) end++
  return { start, end }
}

function isAscii(text: string): boolean {
  return !/\P{ASCII}/u.test(text)
}

class Codec {
  constructor(private readonly encoding: string) {}

  encode(text: string): Buffer {
    return iconv.encode(text, this.encoding, { addBOM: false })
  }

  decode(bytes: Buffer): string {
    return iconv.decode(bytes, this.encoding, { stripBOM: false })
  }

  /** Pairs each of `texts` with the bytes that it was decoded from. */
  pair(texts: string[], bytes: Buffer): Piece[] | null {
    const pieces: Piece[] = []
    let start = 0
    for (const text of texts) {
      const end = this.#findEnd(text, bytes, start)
      if (end <= start) return null
      pieces.push({ text, bytes: bytes.subarray(start, end) })
      start = end
    }
    return pieces
  }

  #findEnd(text: string, bytes: Buffer, start: number): number {
    if (!text.includes(REPLACEMENT)) {
      const usual = this.encode(text)
      if (usual.equals(bytes.subarray(start, start + usual.length))) return start + usual.length
    }
    if (/[\r\n]$/.test(text)) {
      const ending = this.encode(text.slice(-1))
      return bytes.indexOf(ending, start) + ending.length
    }
    let end = start + MAX_CHARACTER_BYTES
    while (end > start && this.decode(bytes.subarray(start, end)) !== text) end--
    return end
  }
}
