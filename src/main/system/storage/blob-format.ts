import { open } from 'node:fs/promises'
import { setImmediate as pause } from 'node:timers/promises'
import path from 'node:path'
import { unlessMissing } from '../errors'

export const DELTA_SUFFIX = '.delta'
/** A longer chain of deltas can only come from damage. */
export const MAX_DEPTH = 32

const HEADER = /^coppice-delta 1 ([0-9a-f]{64}) (\d{1,8}) (\d{1,9})\n/
const MAX_HEADER_BYTES = 128

/** The first line of a delta file. The compressed delta follows. */
interface DeltaHeader {
  /** The hash of the blob that the delta applies to. */
  base: string
  /** The length of the content. */
  length: number
  /** The count of versions since the one that is stored whole. */
  number: number
}

/** Where a blob is stored whole. */
export function blobFile(folder: string, hash: string): string {
  return path.join(folder, hash.slice(0, 2), hash.slice(2))
}

/** Where a blob is stored as its difference from another. */
export function deltaFile(folder: string, hash: string): string {
  return blobFile(folder, hash) + DELTA_SUFFIX
}

export function formatDelta({ base, length, number }: DeltaHeader, compressed: Buffer): Buffer {
  return Buffer.concat([Buffer.from(`coppice-delta 1 ${base} ${length} ${number}\n`), compressed])
}

/** `null` for a file that is damaged or of another version. */
export function parseDelta(bytes: Buffer): (DeltaHeader & { compressed: Buffer }) | null {
  const [line, base, length, number] = HEADER.exec(bytes.toString('latin1', 0, MAX_HEADER_BYTES)) ?? []
  if (!line || !base) return null
  return { base, length: Number(length), number: Number(number), compressed: bytes.subarray(line.length) }
}

export async function readDeltaHeader(file: string): Promise<DeltaHeader | null> {
  await using handle = await unlessMissing(open(file))
  if (!handle) return null
  return parseDelta((await handle.read(Buffer.alloc(MAX_HEADER_BYTES), 0, MAX_HEADER_BYTES, 0)).buffer)
}

/** The shortest run of bytes that is looked for in the base. */
const BLOCK = 64
/** Other work gets its turn after this many bytes. */
const SLICE_BYTES = 256 * 1024
const COMPARED_BYTES = 4096
/** The count of new bytes, then the offset and the length of a run of the base. */
const STEP_BYTES = 12

/** A Rabin-Karp hash, which moves on by one byte in constant time. */
const FACTOR = 0x01000193
const FACTOR_TO_BLOCK = Number(BigInt.asIntN(32, BigInt(FACTOR) ** BigInt(BLOCK)))

function hashBlock(bytes: Buffer, start: number): number {
  let hash = 0
  for (let at = start; at < start + BLOCK; at++) hash = (Math.imul(hash, FACTOR) + (bytes[at] ?? 0)) | 0
  return hash
}

/** Returns a function from a block's hash to its possible offset in the base, or -1. */
async function indexBlocks(base: Buffer): Promise<(hash: number) => number> {
  const shift = Math.clz32(Math.ceil((2 * base.length + 1) / BLOCK))
  const offsets = new Int32Array(2 ** (32 - shift)).fill(-1)
  const hashes = new Int32Array(offsets.length)
  const slotFor = (hash: number): number => Math.imul(hash, 0x9e3779b1) >>> shift
  for (let at = 0; at + BLOCK <= base.length; at += BLOCK) {
    if (at % SLICE_BYTES === 0) await pause()
    const hash = hashBlock(base, at)
    const slot = slotFor(hash)
    if (offsets[slot] !== -1) continue
    offsets[slot] = at
    hashes[slot] = hash
  }
  return (hash) => (hashes[slotFor(hash)] === hash ? (offsets[slotFor(hash)] ?? -1) : -1)
}

function commonLength(base: Buffer, from: number, content: Buffer, at: number): number {
  const most = Math.min(base.length - from, content.length - at)
  let length = 0
  for (let end = COMPARED_BYTES; end <= most; end += COMPARED_BYTES) {
    if (base.compare(content, at + length, at + end, from + length, from + end) !== 0) break
    length = end
  }
  while (length < most && base[from + length] === content[at + length]) length++
  return length
}

/** Describes `content` as steps, each of which adds some new bytes and then a run of `base`. */
export async function makeDelta(base: Buffer, content: Buffer): Promise<Buffer> {
  const find = await indexBlocks(base)
  const parts: Buffer[] = []
  let done = 0
  const addStep = (start: number, from: number, length: number): void => {
    const numbers = Buffer.allocUnsafe(STEP_BYTES)
    numbers.writeUInt32BE(length, numbers.writeUInt32BE(from, numbers.writeUInt32BE(start - done)))
    parts.push(numbers, content.subarray(done, start))
    done = start + length
  }

  let hash = hashBlock(content, 0)
  for (let at = 0, pauseAt = SLICE_BYTES; at + BLOCK <= content.length;) {
    if (at >= pauseAt) {
      pauseAt = at + SLICE_BYTES
      await pause()
    }
    const from = find(hash)
    const length = from < 0 ? 0 : commonLength(base, from, content, at)
    if (length < BLOCK || at + length < done + BLOCK / 2) {
      const leaving = Math.imul(content[at] ?? 0, FACTOR_TO_BLOCK)
      hash = (Math.imul(hash, FACTOR) + (content[at + BLOCK] ?? 0) - leaving) | 0
      at++
      continue
    }
    let start = Math.max(at, done)
    while (start > done && base[from + start - at - 1] === content[start - 1]) start--
    addStep(start, from + start - at, at + length - start)
    // The blocks around the first different byte are the ones that tell similar lines apart.
    at = done - BLOCK + 1
    hash = hashBlock(content, at)
  }
  addStep(content.length, 0, 0)
  return Buffer.concat(parts)
}

/** A damaged delta throws or gives wrong content, so the caller checks the hash. */
export function applyDelta(base: Buffer, delta: Buffer, length: number): Buffer {
  const content = Buffer.alloc(length)
  for (let at = 0, done = 0; at < delta.length;) {
    const end = at + STEP_BYTES + delta.readUInt32BE(at)
    const from = delta.readUInt32BE(at + 4)
    done += delta.copy(content, done, at + STEP_BYTES, end)
    done += base.copy(content, done, from, from + delta.readUInt32BE(at + 8))
    at = end
  }
  return content
}
