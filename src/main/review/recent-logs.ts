import { open, readdir, stat } from 'node:fs/promises'
import path from 'node:path'
import type { Entry } from '#contract/entries'
import { LOG_SUFFIX, parseEntry } from '../history/log-format'
import { latest } from '../history/queries'
import { unlessMissing } from '../system/errors'
import { Locks } from '../system/fs/locks'
import { type SessionWork, workOf } from './session-work'

const MAX_LOGS = 12
/** An entry's type comes first in its line, so the rest need not be parsed. */
const WANTED_LINE = /^\{"type":"(changes|restore|restore-end|title)"/

interface Digest {
  /** How many bytes have been read. A log only grows. */
  offset: number
  entries: Entry[]
  work?: SessionWork
}

/** What a project's latest sessions have changed, in this process or another. */
export class RecentLogs {
  readonly #folder: string
  readonly #reading = new Locks()
  #digests = new Map<string, Digest>()

  constructor(folder: string) {
    this.#folder = folder
  }

  workExcept(sessionId: string): Promise<SessionWork[]> {
    return this.#reading.hold([this.#folder], async () => {
      const digests = new Map<string, Digest>()
      for (const { file, size } of await this.#newest(sessionId + LOG_SUFFIX)) {
        const digest = this.#digests.get(file) ?? { offset: 0, entries: [] }
        // A log that cannot be read only costs its files their label.
        if (size > digest.offset) await readOn(file, size, digest).catch(() => undefined)
        digests.set(file, digest)
      }
      this.#digests = digests
      return [...digests.values()].flatMap(({ work }) => work ?? [])
    })
  }

  async #newest(except: string): Promise<{ file: string; size: number }[]> {
    const names = (await unlessMissing(readdir(this.#folder))) ?? []
    const logs = names
      .filter((name) => name.endsWith(LOG_SUFFIX) && name !== except)
      .map(async (name) => {
        const file = path.join(this.#folder, name)
        const stats = await stat(file).catch(() => null)
        return { file, size: stats?.size ?? 0, time: stats?.mtimeMs ?? 0 }
      })
    return (await Promise.all(logs)).sort((one, other) => other.time - one.time).slice(0, MAX_LOGS)
  }
}

async function readOn(file: string, size: number, digest: Digest): Promise<void> {
  const handle = await open(file)
  try {
    for await (const line of handle.readLines({ start: digest.offset, end: size - 1, encoding: 'latin1' })) {
      // The last line may be half written.
      if (digest.offset + line.length >= size) break
      digest.offset += line.length + 1
      const entry = WANTED_LINE.test(line) && parseEntry(Buffer.from(line, 'latin1').toString())
      if (entry) digest.entries.push(entry)
    }
  } finally {
    await handle.close()
  }
  digest.work = workOf(digest.entries, latest(digest.entries, 'title')?.title ?? '')
}
