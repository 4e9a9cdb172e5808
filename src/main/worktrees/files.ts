import type { Stats } from 'node:fs'
import { chmod, lstat, readdir, rm, unlink } from 'node:fs/promises'
import path from 'node:path'
import { mapConcurrently } from '../system/concurrency'
import { errorCode, unlessMissing } from '../system/errors'

/** What Node makes of the bytes of a name that is not UTF-8. No call finds the file by it. */
export const GARBLED = '\ufffd'

/** How many paths a preview lists. */
export const SHOWN_PATHS = 50

export interface FoundFile {
  /** Relative to the top, with `/`. */
  path: string
  /** `null` for what cannot be read. */
  stats: Stats | null
}

export async function exists(target: string): Promise<boolean> {
  return (await unlessMissing(lstat(target))) !== null
}

/** A path that git gives from the top, as seen from a project folder in that checkout. It may begin with `../`. */
export function relativeTo(root: string, top: string, file: string): string {
  return path.relative(root, path.join(top, file)).split(path.sep).join('/')
}

export function sumSizes(found: readonly FoundFile[]): number {
  return found.reduce((sum, { stats }) => sum + (stats?.isFile() ? stats.size : 0), 0)
}

/** All that lies under `start`, each folder before its contents. It enters no link or junction. */
export async function walk(
  top: string,
  enters: (folder: string) => boolean | Promise<boolean> = () => true,
  start = '',
): Promise<FoundFile[]> {
  const levels: FoundFile[][] = []
  const namesIn = async (folder: FoundFile): Promise<string[]> => {
    try {
      const names = (await unlessMissing(readdir(path.join(top, folder.path)))) ?? []
      return names.toSorted().map((name) => (folder.path ? `${folder.path}/${name}` : name))
    } catch (error) {
      if (folder.path === start) throw error
      folder.stats = null
      return []
    }
  }
  const look = (file: string): Promise<FoundFile | null> =>
    lstat(path.join(top, file)).then(
      (stats) => ({ path: file, stats }),
      (error: unknown) =>
        errorCode(error) === 'ENOENT' && !file.includes(GARBLED) ? null : { path: file, stats: null },
    )

  for (let folders: FoundFile[] = [{ path: start, stats: null }]; folders.length > 0;) {
    const names = (await mapConcurrently(folders, namesIn)).flat()
    const level = (await mapConcurrently(names, look)).filter((found) => found !== null)
    levels.push(level)
    folders = []
    for (const found of level)
      if (found.stats?.isDirectory() && (await enters(found.path))) folders.push(found)
  }
  return levels.flat()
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
    // A few at a time: `rm` starts on all at once, and stalls the window. `rm` then reports what is left.
    const files = (await walk(folder, open)).filter(({ stats }) => stats?.isFile())
    await mapConcurrently(files, (file) => unlink(path.join(folder, file.path)).catch(() => undefined))
  }
  await rm(folder, { recursive: true, force: true, maxRetries: 3 })
}
