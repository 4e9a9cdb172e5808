import { lstat, readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import type { StoreLimits } from '#contract/store'
import { unlessMissing } from './errors'
import { mapSideBySide } from './side-by-side'

/** A scanner marks what it relies on more often than this, and no write takes as long. */
export const IN_USE_MS = 60 * 60_000
export const DAY_MS = 24 * 60 * 60_000
/** Sweeping to just under the quota would call for the next sweep at once. */
const TARGET_SHARE = 0.9

export interface StoreFolders {
  blobFolder: string
  snapshotFolder: string
}

interface StoredFile {
  path: string
  bytes: number
  usedAt: number
}

async function filesIn(folder: string, signal: AbortSignal): Promise<StoredFile[]> {
  const paths = ((await unlessMissing(readdir(folder))) ?? []).map((name) => path.join(folder, name))
  const files = await mapSideBySide(paths, async (file) => {
    signal.throwIfAborted()
    const stats = await unlessMissing(lstat(file))
    return stats?.isFile() ? { path: file, bytes: stats.size, usedAt: stats.mtimeMs } : null
  })
  return files.filter((file) => file !== null)
}

/** The journal's contents, and the caches from which scanners take earlier versions. */
async function inventory(
  { blobFolder, snapshotFolder }: StoreFolders,
  signal: AbortSignal,
): Promise<Record<'journal' | 'caches', StoredFile[]>> {
  const journal: StoredFile[][] = []
  for (const name of (await unlessMissing(readdir(blobFolder))) ?? []) {
    if (/^[0-9a-f]{2}$/.test(name)) journal.push(await filesIn(path.join(blobFolder, name), signal))
  }
  return { journal: journal.flat(), caches: await filesIn(snapshotFolder, signal) }
}

function sizeOf(files: readonly StoredFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0)
}

export async function usedBytes(folders: StoreFolders, signal: AbortSignal): Promise<number> {
  const { journal, caches } = await inventory(folders, signal)
  return sizeOf(journal) + sizeOf(caches)
}

/** What has to go for the rest to fit. Each list is in the order of last use. */
function overQuota(
  journal: StoredFile[],
  caches: StoredFile[],
  quotaBytes: number,
  now: number,
): StoredFile[] {
  let excess = sizeOf(journal) + sizeOf(caches) - quotaBytes
  if (excess <= 0) return []
  excess += quotaBytes * (1 - TARGET_SHARE)

  // A cache that is in use would be stored again at once, so a journal past its half gives way first.
  let surplus = sizeOf(journal) - quotaBytes / 2
  const order = [
    ...caches.filter(({ usedAt }) => now - usedAt > IN_USE_MS),
    ...journal.filter(({ bytes }) => (surplus -= bytes) + bytes > 0),
    ...caches.filter(({ usedAt }) => now - usedAt <= IN_USE_MS),
  ]
  return order.filter(({ bytes }) => (excess -= bytes) + bytes > 0)
}

/** Deletes leftovers, what has expired and what does not fit. Several processes may do so at once. */
export async function sweep(folders: StoreFolders, limits: StoreLimits, signal: AbortSignal): Promise<void> {
  const now = Date.now()
  const isTemporary = (file: StoredFile): boolean => file.path.endsWith('.tmp')
  const isStale = (file: StoredFile): boolean =>
    now - file.usedAt > (isTemporary(file) ? IN_USE_MS : limits.expiryDays * DAY_MS)
  const fresh = (files: StoredFile[]): StoredFile[] =>
    files
      .filter((file) => !isStale(file) && !isTemporary(file))
      .sort((one, other) => one.usedAt - other.usedAt)

  const { journal, caches } = await inventory(folders, signal)
  const stale = [...caches, ...journal].filter(isStale)
  for (const file of [...stale, ...overQuota(fresh(journal), fresh(caches), limits.quotaBytes, now)]) {
    signal.throwIfAborted()
    // Another process may have used it since it was listed.
    if ((await unlessMissing(lstat(file.path)))?.mtimeMs !== file.usedAt) continue
    await rm(file.path, { force: true }).catch(() => undefined)
  }
}
