import path from 'node:path'
import { isInside } from '../system/fs/paths'

/** The most paths that a snapshot has of a project, an added folder or a named folder. */
export const MAX_PATHS = 1_000_000

/** A home folder, a parent of one or a root is never scanned as a whole. */
export function isTooWide(folder: string, homes: readonly string[]): boolean {
  return path.dirname(folder) === folder || homes.some((home) => isInside(folder, home))
}

/** Copies leave this much of the disk free. */
export const RESERVED_DISK_BYTES = 256 * 1024 * 1024
