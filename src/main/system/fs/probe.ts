// Looks at paths that may be missing or out of the user's reach, and that a command may have tampered with.
import fs, { constants, type Dirent, type Stats } from 'node:fs'
import { open, realpath } from 'node:fs/promises'
import { promisify } from 'node:util'
import { isInside } from './paths'

const MAX_FILE_BYTES = 64 * 1024 * 1024

// Each command makes over a thousand of these calls, and the versions in `node:fs/promises` cost up to 70% more.
const lstat = promisify(fs.lstat)
const readdir = promisify(fs.readdir)
const stat = promisify(fs.stat)

/** Something that exists, by its real path. */
export interface ExistingPath {
  path: string
  isFolder: boolean
}

/** `null` for what is missing, and for what the user, and so a command, cannot reach either. */
export async function resolveExisting(spelled: string): Promise<ExistingPath | null> {
  try {
    const isFolder = (await stat(spelled)).isDirectory()
    return { path: await realpath(spelled), isFolder }
  } catch {
    return null
  }
}

export async function resolveAllExisting(paths: readonly string[]): Promise<ExistingPath[]> {
  return (await Promise.all([...new Set(paths)].map(resolveExisting))).filter((place) => place !== null)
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

export function tryLstat(target: string): Promise<Stats | null> {
  return lstat(target).catch(() => null)
}

export function tryReaddir(folder: string): Promise<Dirent[]> {
  return readdir(folder, { withFileTypes: true }).catch((): Dirent[] => [])
}

/** `null` for all but a plain file: a command may have left a pipe there, which would never end. */
export async function tryReadFile(file: string): Promise<{ stats: Stats; bytes: Buffer } | null> {
  const handle = await open(file, constants.O_RDONLY | constants.O_NONBLOCK).catch(() => null)
  if (!handle) return null
  try {
    const stats = await handle.stat()
    return stats.isFile() && stats.size <= MAX_FILE_BYTES ? { stats, bytes: await handle.readFile() } : null
  } finally {
    await handle.close()
  }
}

export async function tryReadBytes(file: string): Promise<Buffer | null> {
  return (await tryReadFile(file))?.bytes ?? null
}

export async function tryReadText(file: string): Promise<string> {
  return (await tryReadBytes(file))?.toString() ?? ''
}
