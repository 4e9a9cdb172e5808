import { lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { foldersAbove } from '../system/fs/paths'
import { mergeFavouringTheirs } from '../undo/merge'
import { type MergeRecord, recordFolder } from './record'
import type { Site } from './merge-context'

/** What going back leaves of a file that the merge wrote and that was changed afterwards. */
export interface LaterEdit {
  path: string
  /** The file without the merge's changes. Absent where it stays as it is on disk. */
  content?: Buffer
  /** The later change replaced some of the merge's own, so the two cannot be told apart. */
  hasClash: boolean
}

async function readPlainFile(file: string): Promise<Buffer | null> {
  return (await unlessMissing(lstat(file)))?.isFile() ? readFile(file) : null
}

/** `merged` is the tree that the merge left on disk. `null` where a file and a folder want the same path. */
export async function separateEdit(
  site: Site,
  record: MergeRecord,
  merged: string,
  name: string,
): Promise<LaterEdit | null> {
  const earlier = record.files.flatMap((file) => (file.existed ? file.path : []))
  const above = foldersAbove(name)
  if (earlier.some((file) => above.includes(file) || file.startsWith(`${name}/`))) return null

  const place = record.files.findIndex((file) => file.path === name)
  const [written, before, now] = await Promise.all([
    site.gitAt(site.top, ['cat-file', '--filters', `${merged}:${name}`]).catch(() => null),
    readPlainFile(path.join(recordFolder(site), `${place}`)),
    readPlainFile(path.join(site.top, name)),
  ])
  const result = written && before && now && (await mergeFavouringTheirs(written, before, now))
  return { path: name, content: result?.content, hasClash: result?.hasClash ?? true }
}
