// The files that a piece of work has changed, as they were and as they are, without what the user did meanwhile.
import type { Entry } from '#contract/entries'
import { type FileState, hashIn, isFolderOnly } from '#contract/journal'
import { buildJournal, type JournalChange } from '../../history/journal'
import { mapConcurrently } from '../../system/concurrency'
import { isInside, shownPath } from '../../system/fs/paths'
import { logged } from '../../system/log'
import { type BlobStore, sha256 } from '../../system/storage/blobs'
import { readVersion } from '../../system/storage/file-state'
import { mergeFavouringTheirs } from '../../undo/merge'
import { grouped } from '../../undo/steps'
import { decodeText } from '../../workspace/text/text'
import type { TextChange } from './compare-tests'

const MAX_PARSED_BYTES = 2 * 1024 * 1024

/** A recorded state, or content that no record has. */
export type Content = FileState | Buffer

export interface ChangedFile {
  /** Relative, with `/`. */
  path: string
  changes: JournalChange[]
}

export interface Versions extends TextChange {
  /** What to write to a scratch copy to get the file as it was. */
  old: Content
}

/** The work's own changes from the entry at `position` on, by file. Those that were undone are left out. */
export function listChangedFiles(entries: readonly Entry[], position: number, root: string): ChangedFile[] {
  const ids = new Set(entries.slice(position).map(({ id }) => id))
  const own = buildJournal(entries).filter(
    (change) =>
      ids.has(change.entry) &&
      !change.reverted &&
      change.uncertain !== 'user' &&
      !isFolderOnly(change) &&
      isInside(root, change.path),
  )
  return [...grouped(own, ({ path }) => shownPath(root, path))]
    .map(([path, changes]) => ({ path, changes }))
    .sort((one, other) => (one.path < other.path ? -1 : 1))
}

/** Text with line feeds and no byte order mark. Other content becomes its hash, so that it can still be compared. */
export function toText(bytes: Buffer): string {
  const text = bytes.length > MAX_PARSED_BYTES ? undefined : decodeText(bytes)?.text
  return text?.replaceAll('\r\n', '\n') ?? sha256(bytes)
}

const identify = (content: Content): string | undefined =>
  Buffer.isBuffer(content) ? sha256(content) : hashIn(content)

export async function readVersions(
  { path, changes }: ChangedFile,
  blobs: BlobStore,
): Promise<Versions | null> {
  const [first] = changes
  if (!first) return null
  const disk = await readVersion(first.path).catch(logged('read a changed file'))
  const now = disk?.state ?? null
  const load = async (content: Content): Promise<Buffer | null> => {
    if (Buffer.isBuffer(content)) return content
    const hash = hashIn(content)
    if (hash === undefined) return null
    return hash === hashIn(now) ? (disk?.content ?? null) : blobs.get(hash)
  }

  // Where one change does not begin as the one before it ended, someone else has edited the file. That edit is
  // applied to the old version too, so that the difference holds only the work.
  let old: Content = first.before
  for (const [at, { after: left }] of changes.entries()) {
    const next = changes[at + 1]
    const found = next ? next.before : now
    if (hashIn(left) === hashIn(found)) continue
    if (identify(old) === hashIn(left) || (hashIn(found) === undefined && !next)) {
      old = found
      continue
    }
    const [base, ours, theirs]: (Buffer | null)[] = await Promise.all([load(left), load(found), load(old)])
    if (base && ours && theirs) old = (await mergeFavouringTheirs(base, ours, theirs))?.content ?? old
  }
  if (identify(old) === hashIn(now)) return null

  const readText = async (content: Content): Promise<string | null> => {
    const bytes = await load(content)
    return bytes ? toText(bytes) : (identify(content) ?? null)
  }
  return { path, old, before: await readText(old), after: await readText(now) }
}

export async function readAllVersions(files: readonly ChangedFile[], blobs: BlobStore): Promise<Versions[]> {
  return (await mapConcurrently(files, (file) => readVersions(file, blobs))).filter((file) => file !== null)
}
