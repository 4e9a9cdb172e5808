import { constants, type Stats } from 'node:fs'
import {
  chmod,
  copyFile,
  lstat,
  mkdir,
  mkdtemp,
  readdir,
  readlink,
  rm,
  rmdir,
  symlink,
  unlink,
} from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { errorCode, unlessMissing } from '../system/errors'
import { foldersAbove } from '../system/fs/paths'
import { mapConcurrently } from '../system/concurrency'

/** What Node makes of the bytes of a name that is not UTF-8. No call finds the file by it. */
export const GARBLED = '\ufffd'

export interface Found {
  /** Relative to the top, with `/`. */
  path: string
  /** `null` for what cannot be read. */
  stats: Stats | null
}

export async function exists(target: string): Promise<boolean> {
  return (await unlessMissing(lstat(target))) !== null
}

/** A path that git gives from the top, as seen from a project folder in that checkout. It may begin with `../`. */
export function pathFrom(root: string, top: string, file: string): string {
  return path.relative(root, path.join(top, file)).split(path.sep).join('/')
}

export function bytesOf(found: readonly Found[]): number {
  return found.reduce((sum, { stats }) => sum + (stats?.isFile() ? stats.size : 0), 0)
}

/** All that lies under `start`, each folder before its contents. It enters no link or junction. */
export async function walk(
  top: string,
  enters: (folder: string) => boolean | Promise<boolean> = () => true,
  start = '',
): Promise<Found[]> {
  const levels: Found[][] = []
  const namesIn = async (folder: Found): Promise<string[]> => {
    try {
      const names = (await unlessMissing(readdir(path.join(top, folder.path)))) ?? []
      return names.toSorted().map((name) => (folder.path ? `${folder.path}/${name}` : name))
    } catch (error) {
      if (folder.path === start) throw error
      folder.stats = null
      return []
    }
  }
  const look = (file: string): Promise<Found | null> =>
    lstat(path.join(top, file)).then(
      (stats) => ({ path: file, stats }),
      (error: unknown) =>
        errorCode(error) === 'ENOENT' && !file.includes(GARBLED) ? null : { path: file, stats: null },
    )

  for (let folders: Found[] = [{ path: start, stats: null }]; folders.length > 0;) {
    const names = (await mapConcurrently(folders, namesIn)).flat()
    const level = (await mapConcurrently(names, look)).filter((found) => found !== null)
    levels.push(level)
    folders = []
    for (const found of level)
      if (found.stats?.isDirectory() && (await enters(found.path))) folders.push(found)
  }
  return levels.flat()
}

/** Whether a link or a file stands where one of the path's folders would be. */
export async function isBlocked(top: string, file: string): Promise<boolean> {
  for (const folder of foldersAbove(file)) {
    const stats = await unlessMissing(lstat(path.join(top, folder)))
    if (!stats) return false
    if (!stats.isDirectory()) return true
  }
  return false
}

/** Makes the folders for a path in a new checkout, and gives its place. Nothing is written through a link. */
export async function placeFor(top: string, file: string): Promise<string> {
  const target = path.join(top, file)
  if (await isBlocked(top, file)) throw new CommandError('worktree-in-the-way', target)
  await mkdir(path.dirname(target), { recursive: true })
  return target
}

export async function makeFolderIn(top: string, folder: string): Promise<void> {
  if (await isBlocked(top, `${folder}/`))
    throw new CommandError('worktree-in-the-way', path.join(top, folder))
  await mkdir(path.join(top, folder), { recursive: true })
}

/** Copies a file with its mode, or a link as a link. The target must not exist. */
export async function copyExactly(source: string, target: string, stats: Stats): Promise<void> {
  if (stats.isSymbolicLink()) return symlink(await readlink(source), target)
  await copyFile(source, target, constants.COPYFILE_EXCL | constants.COPYFILE_FICLONE)
  await chmod(target, stats.mode & 0o7777)
}

/** Takes files out of a new checkout, with the folders that this leaves empty. */
export async function clearPaths(top: string, files: readonly string[]): Promise<void> {
  for (const file of files) {
    if (await isBlocked(top, file)) continue
    const stats = await unlessMissing(lstat(path.join(top, file)))
    if (!stats) continue
    if (!stats.isDirectory()) await rm(path.join(top, file))
    for (const folder of [file, ...foldersAbove(file).toReversed()]) {
      await rmdir(path.join(top, folder)).catch(() => undefined)
    }
  }
}

/** Removes links and junctions without entering them. */
export async function removeFolder(folder: string): Promise<void> {
  if ((await unlessMissing(lstat(folder)))?.isDirectory()) {
    // Some tools, such as Go, make their folders read-only.
    const open = (inner: string): Promise<boolean> =>
      chmod(path.join(folder, inner), 0o700).then(
        () => true,
        () => true,
      )
    // A few at a time: `rm` starts on all at once, and stalls the window. It reports what is left.
    const files = (await walk(folder, open)).filter(({ stats }) => stats?.isFile())
    await mapConcurrently(files, (file) => unlink(path.join(folder, file.path)).catch(() => undefined))
  }
  await rm(folder, { recursive: true, force: true, maxRetries: 3 })
}

/** Lends a new temporary folder. */
export async function inScratch<Value>(work: (scratch: string) => Promise<Value>): Promise<Value> {
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'coppice-git-'))
  try {
    return await work(scratch)
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 })
  }
}
