import { type FileHandle, open } from 'node:fs/promises'
import path from 'node:path'
import { type Entry, LOG_VERSION, type LogHeader } from '#contract/entries'
import { CommandError } from '#contract/errors'
import { unlessMissing } from '../system/errors'
import { LOG_SUFFIX, parseEntry, parseSupportedHeader, splitAtZeros } from './log-format'

/** Parsing this much takes a few milliseconds, and other work gets its turn between two reads. */
const CHUNK_BYTES = 512 * 1024
const NEWLINE = 0x0a

/** Gives the number of bytes read. Each line is decoded alone, so that one wide character slows no other. */
async function eachLine(handle: FileHandle, take: (line: string) => void): Promise<number> {
  let bytes = 0
  let begun: Buffer[] = []
  const chunks: AsyncIterable<Buffer> = handle.createReadStream({ highWaterMark: CHUNK_BYTES })
  for await (const chunk of chunks) {
    bytes += chunk.length
    let start = 0
    for (let end = chunk.indexOf(NEWLINE); end !== -1; end = chunk.indexOf(NEWLINE, start)) {
      if (begun.length === 0) take(chunk.toString('utf8', start, end))
      else take(Buffer.concat([...begun, chunk.subarray(0, end)]).toString())
      begun = []
      start = end + 1
    }
    if (start < chunk.length) begun.push(chunk.subarray(start))
  }
  if (begun.length > 0) take(Buffer.concat(begun).toString())
  return bytes
}

/** A line that is torn or damaged. */
export interface Damage {
  /** Counted from 1. */
  line: number
  /** The count of whole entries up to the end of the line. */
  position: number
  /** Zeros can stand in the place of any number of entries. */
  hasZeros: boolean
}

export interface LogContents {
  header: LogHeader
  entries: Entry[]
  bytes: number
  damage: Damage[]
}

/**
 * Reads all that is whole. With `root`, a log whose header is damaged is taken as that project's.
 * One with nothing whole in it is refused.
 */
export async function readLog(file: string, root?: string): Promise<LogContents> {
  const handle = await unlessMissing(open(file))
  if (!handle) throw new CommandError('session-missing', file)
  try {
    let header = null as LogHeader | null
    const entries: Entry[] = []
    const damage: Damage[] = []
    let number = 0
    const bytes = await eachLine(handle, (line) => {
      const pieces = splitAtZeros(line)
      let isDamaged = pieces.length > 1
      if (++number === 1) header = parseSupportedHeader(pieces[0] ?? '', file)
      for (const piece of number === 1 && header ? pieces.slice(1) : pieces) {
        const entry = parseEntry(piece)
        if (entry) entries.push(entry)
        else if (piece.trim()) isDamaged = true
      }
      if (isDamaged) damage.push({ line: number, position: entries.length, hasZeros: pieces.length > 1 })
    })
    const [first] = entries
    if (root !== undefined && first) {
      const id = path.basename(file, LOG_SUFFIX)
      header ??= { format: 'coppice-session', version: LOG_VERSION, id, cwd: root, createdAt: first.at }
    }
    if (!header) throw new CommandError('session-unreadable', file)
    return { header, entries, bytes, damage }
  } finally {
    await handle.close()
  }
}
