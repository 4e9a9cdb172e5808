import { access, constants, lstat, readdir, stat, statfs } from 'node:fs/promises'
import path from 'node:path'
import { mapConcurrently } from '../system/concurrency'
import { CACHE_MARKERS, isReplaceable, isTooWide, MAX_PATHS, RESERVED_DISK_BYTES } from './folder-kinds'
import type { NamedPath } from './protocol'

export interface Capacity {
  /** A folder that exists on the store's file system. */
  storeFolder: string
  quotaBytes: number
  homes: readonly string[]
}

/** Smaller files are copied by a snapshot, which has its own check for space. */
const LINKED_BYTES = 1024 * 1024

/** The first of the paths that a command would destroy and that could not be brought back. */
export async function findUnkeepable(
  destroyed: readonly NamedPath[],
  capacity: Capacity,
): Promise<string | null> {
  const [{ dev }, disk] = await Promise.all([stat(capacity.storeFolder), statfs(capacity.storeFolder)])
  // Some network file systems report no size at all.
  const freeBytes = disk.blocks > 0 ? Math.max(0, disk.bavail * disk.bsize - RESERVED_DISK_BYTES) : Infinity
  const used = { paths: 0, bytes: 0, copiedBytes: 0 }
  const fits = (): boolean =>
    used.paths <= MAX_PATHS && used.bytes <= capacity.quotaBytes && used.copiedBytes <= freeBytes

  /** Counts one path, and gives the paths inside. `null` for a path that cannot be read. */
  const count = async (at: string, how: NamedPath['how']): Promise<string[] | null> => {
    const stats = await lstat(at).catch(() => null)
    used.paths++
    if (stats?.isDirectory()) {
      const names = await readdir(at).catch(() => null)
      if (names?.some((name) => CACHE_MARKERS.includes(name))) return []
      return (
        names &&
        names.filter((name) => name !== '.git' && !isReplaceable(name)).map((name) => path.join(at, name))
      )
    }
    if (!stats?.isFile()) return []
    used.bytes += stats.size
    if (how === 'overwritten' || stats.dev !== dev || stats.size <= LINKED_BYTES)
      used.copiedBytes += stats.size
    if (stats.uid === process.getuid?.() && stats.mode & constants.S_IRUSR) return []
    return access(at, constants.R_OK).then(
      () => [],
      () => null,
    )
  }

  for (const { path: top, how } of destroyed) {
    if (isTooWide(top, capacity.homes)) return top
    for (let level = [top]; level.length > 0;) {
      const found = await mapConcurrently(level, (at) => count(at, how))
      if (!fits() || found.includes(null)) return top
      level = found.flatMap((paths) => paths ?? [])
    }
  }
  return null
}
