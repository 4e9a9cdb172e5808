import { lstat, readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import type { StoreLimits } from '#contract/store'
import { DELTA_SUFFIX, readDeltaHeader } from './blob-format'
import { LATEST } from './blobs'
import { unlessMissing } from '../errors'
import { mapConcurrently } from '../concurrency'
import { logged } from '../log'

/** A scanner marks what it relies on more often than this, and no write takes as long. */
export const IN_USE_MS = 60 * 60_000
/** A version is stored just before the log names it. */
const UNLOGGED_MS = 60_000
/** Sweeping to just under the quota would call for the next sweep at once. */
const TARGET_SHARE = 0.9

/** What the session logs say about the stored versions. The sets hold hashes. */
export interface Needs {
  /** All that a recorded change names. */
  logged: Set<string>
  /** What the undo of a whole turn, or a redo, reads. */
  forUndo: Set<string>
  /** What running turns use, and what the undo of the newest turn reads. The quota never evicts these. */
  kept: Set<string>
  /** Whether a turn is running, in any process. */
  isRunning: boolean
  /** Whether a crash has left a turn open. Its undo will come from a snapshot. */
  isCutOff: boolean
}

interface StoredFile {
  path: string
  bytes: number
  usedAt: number
  /** A version has its hash, and a snapshot's file has none. */
  hash?: string
  /** For a delta, the hash of the version that it applies to. */
  base?: string
}

function sumBytes(files: readonly StoredFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0)
}

/** Collects files to delete. An evicted version stays until no delta is built on it. */
class Evictions {
  /** Each delta comes before its base. */
  readonly files: StoredFile[] = []
  /** The size of all other files. */
  remainingBytes: number
  readonly #dependents = new Map<string | undefined, number>()
  readonly #waiting = new Map<string | undefined, StoredFile>()

  constructor(all: readonly StoredFile[]) {
    this.remainingBytes = sumBytes(all)
    for (const { base } of all) if (base) this.#dependents.set(base, (this.#dependents.get(base) ?? 0) + 1)
  }

  evict(file: StoredFile): void {
    if (this.#dependents.get(file.hash)) return void this.#waiting.set(file.hash, file)
    this.files.push(file)
    this.remainingBytes -= file.bytes
    if (!file.base) return
    this.#dependents.set(file.base, (this.#dependents.get(file.base) ?? 1) - 1)
    const base = this.#waiting.get(file.base)
    this.#waiting.delete(file.base)
    if (base) this.evict(base)
  }
}

/** Evicts files until the rest fit. `files` are in the order of last use. */
function evictForQuota(
  files: readonly StoredFile[],
  needs: Needs,
  quotaBytes: number,
  evictions: Evictions,
): void {
  const now = Date.now()
  const isKept = ({ hash, usedAt }: StoredFile): boolean => {
    if (!hash) return needs.isRunning && now - usedAt <= IN_USE_MS
    if (needs.logged.has(hash) || needs.forUndo.has(hash)) return needs.kept.has(hash)
    return now - usedAt <= (needs.isRunning ? IN_USE_MS : UNLOGGED_MS)
  }
  const evictDownTo = (candidates: readonly StoredFile[], limit: number): void => {
    for (const file of candidates)
      if (evictions.remainingBytes > limit && !isKept(file)) evictions.evict(file)
  }
  const isIdle = ({ usedAt }: StoredFile): boolean => !needs.isCutOff && now - usedAt > IN_USE_MS
  const caches = files.filter(({ hash }) => !hash)
  const activeCaches = caches.filter((file) => !isIdle(file))
  const unneeded = files.filter(({ hash }) => hash && !needs.forUndo.has(hash))
  const needed = files.filter(({ hash }) => hash && needs.forUndo.has(hash))

  evictDownTo([...caches.filter(isIdle), ...unneeded], quotaBytes * TARGET_SHARE)
  evictDownTo(activeCaches, quotaBytes)

  // Undo data is not evicted to make room for files that go when the turn ends, or for a turn larger than the quota.
  const keptBytes = sumBytes(needed.filter(isKept))
  const allowance =
    sumBytes(unneeded.filter(isKept)) +
    Math.max(0, sumBytes(caches.filter(isKept)) - quotaBytes / 2) +
    (keptBytes > quotaBytes ? keptBytes : 0)
  const isOversized = ({ bytes }: StoredFile): number => Number(bytes > quotaBytes)
  evictDownTo(
    needed.toSorted((one, other) => isOversized(other) - isOversized(one)),
    quotaBytes + allowance,
  )
}

export const DAY_MS = 24 * 60 * 60_000

export interface StoreFolders {
  blobFolder: string
  snapshotFolder: string
}

/** Looks at what has been logged since a time. */
export type FindNeeds = (since: number, signal: AbortSignal) => Promise<Needs>

async function listFiles(folder: string, signal: AbortSignal): Promise<StoredFile[]> {
  const paths = ((await unlessMissing(readdir(folder))) ?? []).map((name) => path.join(folder, name))
  const files = await mapConcurrently(paths, async (file) => {
    signal.throwIfAborted()
    const stats = await unlessMissing(lstat(file))
    return stats?.isFile() ? { path: file, bytes: stats.size, usedAt: stats.mtimeMs } : null
  })
  return files.filter((file) => file !== null)
}

/** The journal's versions, and the caches from which scanners take earlier versions. */
async function listStoredFiles(
  { blobFolder, snapshotFolder }: StoreFolders,
  signal: AbortSignal,
): Promise<StoredFile[]> {
  const lists = [await listFiles(snapshotFolder, signal), await listFiles(blobFolder, signal)]
  for (const name of (await unlessMissing(readdir(blobFolder))) ?? []) {
    if (!/^[0-9a-f]{2}$/.test(name)) continue
    const files = await listFiles(path.join(blobFolder, name), signal)
    lists.push(files.map((file) => ({ ...file, hash: name + path.basename(file.path, DELTA_SUFFIX) })))
  }
  return lists.flat()
}

export async function usedBytes(folders: StoreFolders, signal: AbortSignal): Promise<number> {
  return sumBytes(await listStoredFiles(folders, signal))
}

async function addBase(file: StoredFile): Promise<StoredFile> {
  if (!file.path.endsWith(DELTA_SUFFIX)) return file
  return { ...file, base: (await readDeltaHeader(file.path))?.base }
}

async function removeUnused(files: readonly StoredFile[], signal: AbortSignal): Promise<void> {
  const stillNeeded = new Set<string>()
  for (const { path: file, usedAt, hash = '', base } of files) {
    signal.throwIfAborted()
    // Another process may have used it since it was listed.
    const isUnused = !stillNeeded.has(hash) && (await unlessMissing(lstat(file)))?.mtimeMs === usedAt
    if (isUnused) await rm(file, { force: true }).catch(logged('delete a stored version'))
    else if (base) stillNeeded.add(base)
  }
}

/**
 * Deletes old temporary files, expired files and files over the quota, and says whether the rest is within the quota.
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

  const listed = await listStoredFiles(folders, signal)
  const files = await mapConcurrently(
    listed.filter((file) => !isTemporary(file) || isStale(file)),
    addBase,
  )
  const evictions = new Evictions(files)
  for (const file of files.filter(isStale)) evictions.evict(file)
  if (evictions.remainingBytes > quotaBytes) {
    const fresh = files.filter((file) => !isStale(file)).sort((one, other) => one.usedAt - other.usedAt)
    evictForQuota(fresh, await findNeeds(expiredAt, signal), quotaBytes, evictions)
  }
  const pointers = await listFiles(path.join(folders.blobFolder, LATEST), signal)
  await removeUnused([...evictions.files, ...pointers.filter(isStale)], signal)
  return evictions.remainingBytes <= quotaBytes
}
