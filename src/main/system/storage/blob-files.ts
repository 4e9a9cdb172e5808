import { open } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../errors'

export const DELTA_SUFFIX = '.delta'
/** A longer chain of deltas can only come from damage. */
export const MAX_DEPTH = 32

const HEADER = /^coppice-delta 1 ([0-9a-f]{64}) (\d{1,8}) (\d{1,9})\n/
const MAX_HEADER_BYTES = 128

/** The first line of a delta file. The compressed delta follows. */
export interface DeltaHeader {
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
  const handle = await unlessMissing(open(file))
  if (!handle) return null
  try {
    return parseDelta((await handle.read(Buffer.alloc(MAX_HEADER_BYTES), 0, MAX_HEADER_BYTES, 0)).buffer)
  } finally {
    await handle.close()
  }
}
