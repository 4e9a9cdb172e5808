import { constants, type Dirent, type Stats } from 'node:fs'
import { lstat, open, readdir, realpath, stat } from 'node:fs/promises'
import { isInside } from './paths'

const MAX_TEXT_BYTES = 64 * 1024 * 1024

/** Something that exists, by its real path. */
export interface Place {
  path: string
  isFolder: boolean
}

/** `null` for what is missing, and for what the user, and so a command, cannot reach either. */
export async function placeAt(spelled: string): Promise<Place | null> {
  try {
    const isFolder = (await stat(spelled)).isDirectory()
    return { path: await realpath(spelled), isFolder }
  } catch {
    return null
  }
}

export async function placesAt(paths: readonly string[]): Promise<Place[]> {
  return (await Promise.all([...new Set(paths)].map(placeAt))).filter((place) => place !== null)
}

export function isUnder(areas: readonly string[], target: string): boolean {
  return areas.some((area) => target.startsWith(area) && isInside(area, target))
}

/** The deepest of the folders that holds `target`. */
export function findInnermost(folders: readonly string[], target: string): string | undefined {
  return folders
    .filter((folder) => isUnder([folder], target))
    .sort()
    .at(-1)
}

export function entryAt(target: string): Promise<Stats | null> {
  return lstat(target).catch(() => null)
}

export function entriesOf(folder: string): Promise<Dirent[]> {
  return readdir(folder, { withFileTypes: true }).catch((): Dirent[] => [])
}

/** `null` for all but a plain file: a command may have left a pipe there, which would never end. */
export async function bytesAt(file: string): Promise<Buffer | null> {
  const handle = await open(file, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => null)
  if (!handle) return null
  try {
    const stats = await handle.stat()
    return stats.isFile() && stats.size <= MAX_TEXT_BYTES ? await handle.readFile() : null
  } finally {
    await handle.close()
  }
}

export async function textAt(file: string): Promise<string> {
  return (await bytesAt(file))?.toString() ?? ''
}
