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
  /** What running turns use, and what the undo of the newest turn reads. The quota never takes these. */
  kept: Set<string>
  /** Whether a turn is running, in any process. */
  isRunning: boolean
  /** Whether a crash has left a turn open. Its undo will come from a snapshot. */
  isCutOff: boolean
}

export interface StoredFile {
  path: string
  bytes: number
  usedAt: number
  /** A version has its hash, and a snapshot's file has none. */
  hash?: string
  /** For a delta, the hash of the version that it applies to. */
  base?: string
}

export function sizeOf(files: readonly StoredFile[]): number {
  return files.reduce((sum, { bytes }) => sum + bytes, 0)
}

/** Collects files to delete. A version that is given up stays until no delta is built on it. */
export class Evictions {
  /** Each delta comes before its base. */
  readonly files: StoredFile[] = []
  /** The size of all other files. */
  remainingBytes: number
  readonly #dependents = new Map<string | undefined, number>()
  readonly #waiting = new Map<string | undefined, StoredFile>()

  constructor(all: readonly StoredFile[]) {
    this.remainingBytes = sizeOf(all)
    for (const { base } of all) if (base) this.#dependents.set(base, (this.#dependents.get(base) ?? 0) + 1)
  }

  giveUp(file: StoredFile): void {
    if (this.#dependents.get(file.hash)) return void this.#waiting.set(file.hash, file)
    this.files.push(file)
    this.remainingBytes -= file.bytes
    if (!file.base) return
    this.#dependents.set(file.base, (this.#dependents.get(file.base) ?? 1) - 1)
    const base = this.#waiting.get(file.base)
    this.#waiting.delete(file.base)
    if (base) this.giveUp(base)
  }
}

/** Gives up files until the rest fit. `files` are in the order of last use. */
export function evictForQuota(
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
  const evict = (candidates: readonly StoredFile[], limit: number): void => {
    for (const file of candidates)
      if (evictions.remainingBytes > limit && !isKept(file)) evictions.giveUp(file)
  }
  const isIdle = ({ usedAt }: StoredFile): boolean => !needs.isCutOff && now - usedAt > IN_USE_MS
  const caches = files.filter(({ hash }) => !hash)
  const spare = files.filter(({ hash }) => hash && !needs.forUndo.has(hash))
  const needed = files.filter(({ hash }) => hash && needs.forUndo.has(hash))

  evict([...caches.filter(isIdle), ...spare], quotaBytes * TARGET_SHARE)
  evict(
    caches.filter((file) => !isIdle(file)),
    quotaBytes,
  )

  // No undo is lost for what can go when the turn ends, nor for a turn that would not fit even alone.
  const keptBytes = sizeOf(needed.filter(isKept))
  const excused =
    sizeOf(spare.filter(isKept)) +
    Math.max(0, sizeOf(caches.filter(isKept)) - quotaBytes / 2) +
    (keptBytes > quotaBytes ? keptBytes : 0)
  const isOversized = ({ bytes }: StoredFile): number => Number(bytes > quotaBytes)
  evict(
    needed.toSorted((one, other) => isOversized(other) - isOversized(one)),
    quotaBytes + excused,
  )
}
