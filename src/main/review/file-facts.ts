import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { LRUCache } from 'lru-cache'
import { type FileState, hashIn } from '#contract/journal'
import { isCheckedOutBlob } from '../git/blob-id'
import { logged, loggedUnlessMissing } from '../system/log'
import { type BlobStore, sha256 } from '../system/storage/blobs'
import { findFalseParent } from '../undo/real-parents'
import { type ChangeCounts, countChanges, fileDiff } from '../workspace/text/diffs'
import { withLineFeeds } from '../workspace/text/line-endings'
import { ABSENT, readDiskVersion, readFoundVersion } from './versions'

/** A file this fresh could be written again without its times changing. */
const SETTLED_MS = 2000
/** Reading a file this small costs more than keeping it until its lines are counted. */
const MAX_KEPT_BYTES = 8192
const MAX_KEPT_FILES = 3000
const MAX_REMEMBERED = 10_000

/** Remembers what is slow to work out. A failure is not remembered. */
function createMemo<Value>(): (key: string, compute: () => Promise<Value>) => Promise<Value> {
  const cache = new LRUCache<string, { value: Value }>({ max: MAX_REMEMBERED })
  return async (key, compute) => {
    const known = cache.get(key) ?? { value: await compute() }
    cache.set(key, known)
    return known.value
  }
}

/** What a list needs to know about files. The list is drawn again after every edit, and few of them are new. */
export class FileFacts {
  readonly #states = createMemo<FileState>()
  readonly #counts = createMemo<ChangeCounts>()
  readonly #matches = createMemo<boolean>()
  readonly #smallContents = new LRUCache<string, Buffer>({ max: MAX_KEPT_FILES })
  readonly #folderChecks = new Map<string, Promise<string | null>>()

  constructor(private readonly blobs: BlobStore) {}

  /** A folder counts as nothing. A file that is too large or cannot be read gets a hash that no content has. */
  async readState(file: string): Promise<FileState> {
    const stats = await lstat(file).catch(loggedUnlessMissing('look at a changed file'))
    if (!stats || stats.isDirectory()) return null
    const signature = [file, stats.ino, stats.size, stats.mode, stats.mtimeMs, stats.ctimeMs].join('\0')
    const read = async (): Promise<FileState> => {
      const version = await this.#findFalseParent(file)
        .then((parent) => (parent ? ABSENT : readFoundVersion(file, stats)))
        .catch(loggedUnlessMissing('read a changed file'))
      if (version?.kind === 'absent') return null
      if (version?.kind === 'link') return { kind: 'link', hash: sha256(version.bytes) }
      if (version?.kind === 'file')
        return { kind: 'file', hash: this.#keep(version.bytes), mode: version.mode }
      return { kind: 'file', hash: sha256(signature), mode: stats.mode }
    }
    return Date.now() - stats.ctimeMs < SETTLED_MS ? read() : this.#states(signature, read)
  }

  /** The lines added and removed between a recorded version and the file, whose state is `now`. */
  countsSince(before: FileState, file: string, now: FileState): Promise<ChangeCounts> {
    const was = hashIn(before)
    return this.#counts(`${was}:${hashIn(now)}`, async () => {
      const old = was ? await this.blobs.get(was) : null
      const kept = this.#smallContents.get(hashIn(now) ?? '')
      const read = now && !kept ? await readDiskVersion(file).catch(logged('read a changed file')) : null
      const current = kept ?? (read && 'bytes' in read ? read.bytes : null)
      // Latin-1 has a character for each byte, so lines are counted rightly in any encoding.
      const diff = fileDiff(file, old, current, { project: 'latin1' })
      if (diff.kind !== 'text' || (was && !old) || (now && !current)) return { added: 0, removed: 0 }
      const [from = '', to = ''] = [diff.before, diff.after].map((text) => withLineFeeds(text ?? ''))
      return countChanges({ ...diff, before: from, after: to })
    })
  }

  /** Whether a recorded version is the one that git stores under `id`, with or without converted line endings. */
  isGitObject(hash: string, id: string): Promise<boolean> {
    return this.#matches(`${hash}:${id}`, async () => {
      const bytes = await this.blobs.get(hash)
      return !!bytes && isCheckedOutBlob(bytes, id)
    })
  }

  /** Gives the hash that the content is kept under, if it is small. */
  #keep(bytes: Buffer): string {
    const hash = sha256(bytes)
    if (bytes.length <= MAX_KEPT_BYTES) this.#smallContents.set(hash, bytes)
    return hash
  }

  /** Files of one folder that are read together share one look at the folders above them. */
  #findFalseParent(file: string): Promise<string | null> {
    const folder = path.dirname(file)
    const check =
      this.#folderChecks.get(folder) ?? findFalseParent(file).finally(() => this.#folderChecks.delete(folder))
    this.#folderChecks.set(folder, check)
    return check
  }
}
