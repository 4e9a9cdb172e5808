import { createHash } from 'node:crypto'
import { constants } from 'node:fs'
import { open } from 'node:fs/promises'
import path from 'node:path'
import { bytesAt } from './places'
import type { Checkout } from './repositories'

const MAX_INDEX_BYTES = 64 * 1024 * 1024
const HEADER_BYTES = 12
const ID_OFFSET = 40
const EXTENDED = 0x4000

/** A tracked file as git last saw it. */
export interface Tracked {
  path: string
  mode: number
  size: number
  seconds: number
  nanoseconds: number
  id: string
}

export interface GitIndex {
  file: string
  inode: number
  modifiedMs: number
  /** The tracked files at or under any of these paths, by that path. */
  within(targets: readonly string[]): Map<string, Tracked[]>
  since(seconds: number): Tracked[]
}

/** Reads the index without running git, which the repository could make run a program. */
export async function readIndex({ top, own }: Checkout): Promise<GitIndex | null> {
  if (!own) return null
  const file = path.join(own, 'index')
  const handle = await open(file, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => null)
  if (!handle) return null
  try {
    const stats = await handle.stat()
    if (!stats.isFile() || stats.size > MAX_INDEX_BYTES) return null
    const bytes = await handle.readFile()
    // The length of ids is not in the file, but only the right one fits the lengths of the names.
    const idBytes = [20, 32].find((length) => offsetsIn(bytes, length, 2))
    const offsets = idBytes && offsetsIn(bytes, idBytes, Infinity)
    if (!offsets) return null
    const entryOf = ([name, at]: [string, number]): Tracked => ({
      path: path.join(top, Buffer.from(name, 'latin1').toString()),
      seconds: bytes.readUInt32BE(at + 8),
      nanoseconds: bytes.readUInt32BE(at + 12),
      mode: bytes.readUInt32BE(at + 24),
      size: bytes.readUInt32BE(at + 36),
      id: bytes.toString('hex', at + ID_OFFSET, at + ID_OFFSET + idBytes),
    })
    return {
      file,
      inode: stats.ino,
      modifiedMs: stats.mtimeMs,
      within: (targets) =>
        new Map(
          targets.map((target) => {
            const name = Buffer.from(path.relative(top, target)).toString('latin1')
            const found = [
              ...between(offsets, name, `${name}\0`),
              ...between(offsets, `${name}/`, `${name}0`),
            ]
            return [target, found.map(entryOf)]
          }),
        ),
      since: (seconds) => offsets.filter(([, at]) => bytes.readUInt32BE(at + 8) >= seconds).map(entryOf),
    }
  } finally {
    await handle.close()
  }
}

/** Whether the file's very bytes are what git has stored for it. */
export async function isAsStored({ path: file, id }: Tracked): Promise<boolean> {
  const bytes = await bytesAt(file)
  const hash = createHash(id.length === 40 ? 'sha1' : 'sha256')
  return bytes !== null && hash.update(`blob ${bytes.length}\0`).update(bytes).digest('hex') === id
}

/** Names are kept one byte a character, so that they compare in the index's own order. */
function offsetsIn(bytes: Buffer, idBytes: number, most: number): [string, number][] | null {
  if (bytes.length < HEADER_BYTES || bytes.toString('latin1', 0, 4) !== 'DIRC') return null
  const sharesPrefixes = bytes.readUInt32BE(4) === 4
  const count = Math.min(most, bytes.readUInt32BE(8))
  const offsets: [string, number][] = []
  for (let at = HEADER_BYTES, name = ''; offsets.length < count;) {
    let start = at + ID_OFFSET + idBytes + 2
    if (start >= bytes.length) return null
    const flags = bytes.readUInt16BE(start - 2)
    if (flags & EXTENDED) start += 2
    let dropped = name.length
    if (sharesPrefixes) {
      dropped = -1
      for (let byte = 0x80; byte & 0x80;) {
        byte = bytes[start++] ?? 0
        dropped = (dropped + 1) * 0x80 + (byte & 0x7f)
      }
    }
    const end = bytes.indexOf(0, start)
    name = name.slice(0, name.length - dropped) + bytes.toString('latin1', start, end)
    if (end < 0 || !name || Math.min(name.length, 0xfff) !== (flags & 0xfff)) return null
    // A command can write the index, and these names become paths.
    if (name.includes('..') && name.split('/').includes('..')) return null
    offsets.push([name, at])
    at = sharesPrefixes ? end + 1 : at + ((end - at + 8) & ~7)
  }
  return offsets
}

function between(offsets: [string, number][], from: string, to: string): [string, number][] {
  const firstAt = (wanted: string): number => {
    let [low, high] = [0, offsets.length]
    while (low < high) {
      const middle = (low + high) >> 1
      if ((offsets[middle]?.[0] ?? '') < wanted) low = middle + 1
      else high = middle
    }
    return low
  }
  return offsets.slice(firstAt(from), firstAt(to)).filter(([name]) => name >= from && name < to)
}
