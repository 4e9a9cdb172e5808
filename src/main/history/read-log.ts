import { type FileHandle, open } from 'node:fs/promises'
import type { Entry, LogHeader } from '#contract/entries'
import { Refusal } from '#contract/problems'
import { unlessMissing } from '../system/errors'
import { parseEntry, requireHeader } from './log-format'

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

/** Lines that are torn or damaged are passed over. */
export async function readLog(file: string): Promise<{ header: LogHeader; entries: Entry[]; bytes: number }> {
  const handle = await unlessMissing(open(file))
  if (!handle) throw new Refusal('session-missing', file)
  try {
    let header: LogHeader | undefined
    const entries: Entry[] = []
    const bytes = await eachLine(handle, (line) => {
      if (!header) header = requireHeader(line, file)
      else {
        const entry = parseEntry(line)
        if (entry) entries.push(entry)
      }
    })
    if (!header) throw new Refusal('session-unreadable', file)
    return { header, entries, bytes }
  } finally {
    await handle.close()
  }
}
