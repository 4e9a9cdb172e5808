import { lstat, readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import type { StoreLimits } from '#contract/store'
import { DELTA_SUFFIX, readDeltaHeader } from './blob-files'
import { LATEST } from './blobs'
import { unlessMissing } from '../errors'
import { mapSideBySide } from '../side-by-side'
import { evictForQuota, Evictions, IN_USE_MS, type Needs, sizeOf, type StoredFile } from './store-quota'

export { IN_USE_MS }
export const DAY_MS = 24 * 60 * 60_000

export interface StoreFolders {
  blobFolder: string
  snapshotFolder: string
}

/** Looks at what has been logged since a time. */
export type FindNeeds = (since: number, signal: AbortSignal) => Promise<Needs>

async function filesIn(folder: string, signal: AbortSignal): Promise<StoredFile[]> {
  const paths = ((await unlessMissing(readdir(folder))) ?? []).map((name) => path.join(folder, name))
  const files = await mapSideBySide(paths, async (file) => {
    signal.throwIfAborted()
    const stats = await unlessMissing(lstat(file))
    return stats?.isFile() ? { path: file, bytes: stats.size, usedAt: stats.mtimeMs } : null
  })
  return files.filter((file) => file !== null)
}

/** The journal's versions, and the caches from which scanners take earlier versions. */
async function inventory(
  { blobFolder, snapshotFolder }: StoreFolders,
  signal: AbortSignal,
): Promise<StoredFile[]> {
  const lists = [await filesIn(snapshotFolder, signal), await filesIn(blobFolder, signal)]
  for (const name of (await unlessMissing(readdir(blobFolder))) ?? []) {
    if (!/^[0-9a-f]{2}$/.test(name)) continue
    const files = await filesIn(path.join(blobFolder, name), signal)
    lists.push(files.map((file) => ({ ...file, hash: name + path.basename(file.path, DELTA_SUFFIX) })))
  }
  return lists.flat()
}

export async function usedBytes(folders: StoreFolders, signal: AbortSignal): Promise<number> {
  return sizeOf(await inventory(folders, signal))
}

async function withBase(file: StoredFile): Promise<StoredFile> {
  if (!file.path.endsWith(DELTA_SUFFIX)) return file
  return { ...file, base: (await readDeltaHeader(file.path))?.base }
}

async function removeUnused(files: readonly StoredFile[], signal: AbortSignal): Promise<void> {
  const stillNeeded = new Set<string>()
  for (const { path: file, usedAt, hash = '', base } of files) {
    signal.throwIfAborted()
    // Another process may have used it since it was listed.
    const isUnused = !stillNeeded.has(hash) && (await unlessMissing(lstat(file)))?.mtimeMs === usedAt
    if (isUnused) await rm(file, { force: true }).catch(() => undefined)
    else if (base) stillNeeded.add(base)
  }
}

/**
 * Deletes leftovers, what has expired and what does not fit, and says whether the rest is within the quota.
 * Several processes may do so at once.
 */
export async function sweep(
  folders: StoreFolders,
  { quotaBytes, expiryDays }: StoreLimits,
  findNeeds: FindNeeds,
  signal: AbortSignal,
): Promise<boolean> {
  const now = Date.now()
  const expiredAt = now - expiryDays * DAY_MS
  const isTemporary = (file: StoredFile): boolean => file.path.endsWith('.tmp')
  const isStale = (file: StoredFile): boolean =>
    file.usedAt < (isTemporary(file) ? now - IN_USE_MS : expiredAt)

  const listed = await inventory(folders, signal)
  const files = await mapSideBySide(
    listed.filter((file) => !isTemporary(file) || isStale(file)),
    withBase,
  )
  const evictions = new Evictions(files)
  for (const file of files.filter(isStale)) evictions.giveUp(file)
  if (evictions.remainingBytes > quotaBytes) {
    const fresh = files.filter((file) => !isStale(file)).sort((one, other) => one.usedAt - other.usedAt)
    evictForQuota(fresh, await findNeeds(expiredAt, signal), quotaBytes, evictions)
  }
  const pointers = await filesIn(path.join(folders.blobFolder, LATEST), signal)
  await removeUnused([...evictions.files, ...pointers.filter(isStale)], signal)
  return evictions.remainingBytes <= quotaBytes
}
