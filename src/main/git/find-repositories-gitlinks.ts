import { readFile } from 'node:fs/promises'
import { hasSameStamp, isRacy, type Stamp, stampOf } from '../journal/worker/tree'
import { entryAt } from '../system/fs/probe'

const MAX_NAMES = 200
const MAX_INDEX_BYTES = 32 * 1024 * 1024
const MAX_REMEMBERED = 64
const GITLINK_MODE = Buffer.from([0, 0, 0xe0, 0])
/** From an entry's mode to the name, with SHA-1 and SHA-256, without and with extended flags. */
const NAME_OFFSETS = [38, 40, 50, 52]

/** By index file. Each command asks twice, and a large project's index takes megabytes. */
const remembered = new Map<string, { stamp: Stamp; names: string[] }>()

/** Searching for their mode is far cheaper than reading each entry, and a false find names no repository. */
function namesIn(index: Buffer): string[] {
  const names: string[] = []
  for (let at = -1; names.length < MAX_NAMES && (at = index.indexOf(GITLINK_MODE, at + 1)) >= 0;) {
    // Entries are aligned to eight bytes, after a header of twelve.
    if (at % 8 !== 4) continue
    for (const start of NAME_OFFSETS.map((offset) => at + offset)) {
      names.push(index.toString('utf8', start, Math.max(start, index.indexOf(0, start))))
    }
  }
  return names
}

/** The folders that an index of version 2 or 3 lists as repositories, which `git status` enters. */
export async function gitlinksIn(file: string): Promise<string[]> {
  const now = Date.now()
  const entry = await entryAt(file)
  if (!entry?.isFile() || entry.size > MAX_INDEX_BYTES) return []
  const known = remembered.get(file)
  if (known && hasSameStamp(known.stamp, entry)) return known.names

  const index = await readFile(file).catch(() => null)
  if (!index) return []
  const names = namesIn(index)
  if (remembered.size >= MAX_REMEMBERED) remembered.clear()
  if (!isRacy(entry, now)) remembered.set(file, { stamp: stampOf(entry), names })
  return names
}
