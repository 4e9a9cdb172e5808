import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { type FileState, hashIn } from '#contract/journal'
import { type BlobStore, sha256 } from '../system/storage/blobs'
import { falseParentOf } from '../undo/real-parents'
import { type ChangeCounts, countChanges, fileDiff } from '../workspace/text/diffs'
import { isCheckedOutBlob } from '../git/blob-id'
import { withLineFeeds } from '../workspace/text/line-endings'
import { Memo } from './memo'
import { ABSENT, bytesOf, versionFound, versionOnDisk } from './versions'

/** A file this fresh could be written again without its times changing. */
const SETTLED_MS = 2000
/** Reading a file this small costs more than keeping it until its lines are counted. */
const MAX_KEPT_BYTES = 8192
const MAX_KEPT_FILES = 3000

/** What a list needs to know about files. It is drawn again after every edit, and few of them are new. */
export class FileFacts {
  readonly #blobs: BlobStore
  readonly #states = new Memo<FileState>()
  readonly #counts = new Memo<ChangeCounts>()
  readonly #matches = new Memo<boolean>()
  readonly #smallContents = new Map<string, Buffer>()
  readonly #folderChecks = new Map<string, Promise<string | null>>()

  constructor(blobs: BlobStore) {
    this.#blobs = blobs
  }

  /** A folder counts as nothing. A file that is too large or cannot be read gets a hash that no content has. */
  async stateOf(file: string): Promise<FileState> {
    const stats = await lstat(file).catch(() => null)
    if (!stats || stats.isDirectory()) return null
    const signature = [file, stats.ino, stats.size, stats.mode, stats.mtimeMs, stats.ctimeMs].join('\0')
    const read = async (): Promise<FileState> => {
      const version = await this.#falseParentOf(file)
        .then((parent) => (parent ? ABSENT : versionFound(file, stats)))
        .catch(() => null)
      if (version?.kind === 'absent') return null
      if (version?.kind === 'link') return { kind: 'link', hash: sha256(version.bytes) }
      if (version?.kind === 'file')
        return { kind: 'file', hash: this.#keep(version.bytes), mode: version.mode }
      return { kind: 'file', hash: sha256(signature), mode: stats.mode }
    }
    return Date.now() - stats.ctimeMs < SETTLED_MS ? read() : this.#states.get(signature, read)
  }

  /** The lines added and removed between a recorded version and the file, whose state is `now`. */
  countsSince(before: FileState, file: string, now: FileState): Promise<ChangeCounts> {
    const was = hashIn(before)
    return this.#counts.get(`${was}:${hashIn(now)}`, async () => {
      const old = was ? await this.#blobs.get(was) : null
      const kept = this.#smallContents.get(hashIn(now) ?? '')
      const current = now && (kept ?? (await versionOnDisk(file).then(bytesOf, () => null)))
      // Latin-1 has a character for each byte, so lines are counted rightly in any encoding.
      const diff = fileDiff(file, old, current, { project: 'latin1' })
      if (diff.kind !== 'text' || (was && !old) || (now && !current)) return { added: 0, removed: 0 }
      const [from = '', to = ''] = [diff.before, diff.after].map((text) => withLineFeeds(text ?? ''))
      return countChanges({ ...diff, before: from, after: to })
    })
  }

  /** Whether a recorded version is the one that git stores under `id`, with or without converted line endings. */
  isGitObject(hash: string, id: string): Promise<boolean> {
    return this.#matches.get(`${hash}:${id}`, async () => {
      const bytes = await this.#blobs.get(hash)
      return !!bytes && isCheckedOutBlob(bytes, id)
    })
  }

  /** Gives the hash that the content is kept under, if it is small. */
  #keep(bytes: Buffer): string {
    const hash = sha256(bytes)
    const contents = this.#smallContents
    if (bytes.length <= MAX_KEPT_BYTES) contents.set(hash, bytes)
    if (contents.size > MAX_KEPT_FILES) contents.delete(contents.keys().next().value ?? hash)
    return hash
  }

  /** Files of one folder that are read together share one look at the folders above them. */
  #falseParentOf(file: string): Promise<string | null> {
    const folder = path.dirname(file)
    const check =
      this.#folderChecks.get(folder) ?? falseParentOf(file).finally(() => this.#folderChecks.delete(folder))
    this.#folderChecks.set(folder, check)
    return check
  }
}
