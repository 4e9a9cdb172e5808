import { lstat, readdir, stat } from 'node:fs/promises'
import path from 'node:path'
import type { Entry } from '#contract/entries'
import { CommandError } from '#contract/errors'
import type { Content, FolderListing, TreeEntry } from '#contract/review'
import { unlessMissing } from '../system/errors'
import { isInside, shownPath } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import { loggedUnlessMissing } from '../system/log'
import type { Encodings } from '../workspace/text/text'
import { readDiskVersion, toContent } from './versions'

function isWithinReach(root: string, entries: readonly Entry[], file: string): boolean {
  return (
    isInside(root, file) ||
    entries.some((entry) => entry.type === 'changes' && entry.files.some((change) => change.path === file))
  )
}

/** The absolute form of a path from the window: one in the project, or one that the session has changed. */
export function reachablePath(root: string, entries: readonly Entry[], shown: string): string {
  const file = path.resolve(root, shown)
  if (!isWithinReach(root, entries, file)) throw new CommandError('file-outside', shown)
  return file
}

/** The same with links followed. A path that is out of reach as written is never even looked at. */
export async function reachableTarget(
  root: string,
  entries: readonly Entry[],
  shown: string,
): Promise<string> {
  const target = await realPath(reachablePath(root, entries, shown))
  if (!isWithinReach(root, entries, target)) throw new CommandError('file-outside', shown)
  return target
}

const MAX_ENTRIES = 5000

const naturally = new Intl.Collator(undefined, { numeric: true })

/** Folders first. A link is never entered, and git's own data is left out. */
export async function listFolder(root: string, shown: string): Promise<FolderListing> {
  const folder = await reachableTarget(root, [], shown)
  const found = (await unlessMissing(readdir(folder, { withFileTypes: true }))) ?? []
  const entries = found
    .filter(({ name }) => name !== '.git')
    .map((entry): TreeEntry => {
      const kind = entry.isSymbolicLink() ? 'link' : entry.isDirectory() ? 'folder' : 'file'
      return { name: entry.name, kind }
    })
  const rank = ({ kind }: TreeEntry): number => (kind === 'folder' ? 0 : 1)
  const listed = entries.sort((one, other) => rank(one) - rank(other)).slice(0, MAX_ENTRIES)
  listed.sort((one, other) => rank(one) - rank(other) || naturally.compare(one.name, other.name))
  return { entries: listed, omitted: entries.length - listed.length }
}

/** A link is read through where it leads to a file within reach, and is otherwise shown as a link. */
export async function readContent(
  root: string,
  entries: readonly Entry[],
  shown: string,
  encodings: (file: string) => Encodings,
): Promise<Content> {
  const file = reachablePath(root, entries, shown)
  const link = (await lstat(file).catch(loggedUnlessMissing('look at a file')))?.isSymbolicLink()
    ? await readDiskVersion(file)
    : null
  const target = reachableTarget(root, entries, shown)
  const version = target.then(readDiskVersion)
  if (link && (await version.catch(() => link)).kind !== 'file') return toContent(link, {})
  return toContent(await version, encodings(await target))
}

export async function locateFile(
  root: string,
  entries: readonly Entry[],
  written: string,
): Promise<string | null> {
  // The text comes from a reply, and often names no file.
  const target = await reachableTarget(root, entries, written).catch(() => null)
  const stats = target && (await stat(target).catch(() => null))
  return target && stats && stats.isFile() ? shownPath(root, target) : null
}
