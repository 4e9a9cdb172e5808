import os from 'node:os'
import path from 'node:path'
import type { Gap } from '#contract/journal'
import { errorMessage } from '#contract/errors'
import type { Environment } from '../system/shell/environment'
import type { Secrets } from '../system/secrets/secrets'
import type { StoragePaths } from '../system/storage/paths'
import type { UndoStore } from '../system/storage/undo-store'
import { releaseAbandonedHolds } from './abandoned-holds'
import type { Coverage, Findings, SavedSnapshot, ScannerReply, ScannerRequest } from './protocol'
import { Scanner } from './scanner'

/** After this long without a snapshot the thread gives its memory back. */
const IDLE_MS = 15 * 60_000

export interface SnapshotsOptions {
  root: string
  storage: StoragePaths
  store: UndoStore
  secrets: Secrets
  environment: () => Promise<Environment>
}

/** The project at one moment, or why it could not be looked at. */
export type Snapshot = { scanner: Scanner; id: number; saved?: SavedSnapshot } | { gaps: Gap[] }

/** Takes and compares snapshots of one project. Nothing here rejects: a failure is a gap. */
export class Snapshots {
  readonly #options: SnapshotsOptions
  #scanner: Scanner | undefined
  #count = 0
  #held = 0
  #idle: NodeJS.Timeout | undefined
  #isClosed = false

  constructor(options: SnapshotsOptions) {
    this.#options = options
  }

  get isWarm(): boolean {
    return this.#held > 0 || this.#scanner?.hasEnded === false
  }

  get homes(): string[] {
    return [this.#options.storage.userHome, os.homedir()]
  }

  /** Each must be released. `coverage` is for the work that follows, and `earlier` is what it will be compared with. */
  take(coverage?: Coverage, earlier?: Snapshot): Promise<Snapshot> {
    const { store, secrets } = this.#options
    return this.#hold(async (snapshot) => ({
      type: 'scan',
      snapshot,
      coverage,
      earlier: earlier && 'id' in earlier ? earlier.id : undefined,
      quotaBytes: (await store.limits()).quotaBytes,
      keys: [...secrets.keys],
    }))
  }

  /** A snapshot that a killed process took. It must be released too. */
  load(saved: SavedSnapshot): Promise<Snapshot> {
    return this.#hold((snapshot) => Promise.resolve({ type: 'load', snapshot, saved }))
  }

  async compare(before: Snapshot, after: Snapshot, since: number): Promise<Findings> {
    if ('gaps' in before) return { files: [], gaps: before.gaps }
    if ('gaps' in after) return { files: [], gaps: after.gaps }
    const environment = await this.#options.environment()
    const { files, gaps } = await this.#ask(before.scanner, {
      type: 'compare',
      before: before.id,
      after: after.id,
      since,
      environment,
    })
    return { files, gaps }
  }

  release(snapshot: Snapshot): void {
    if ('id' in snapshot) void snapshot.scanner.ask({ type: 'release', snapshot: snapshot.id })
    if (--this.#held > 0 || this.#isClosed) return
    this.#idle = setTimeout(() => void this.#scanner?.end(), IDLE_MS).unref()
  }

  async close(): Promise<void> {
    this.#isClosed = true
    clearTimeout(this.#idle)
    await this.#scanner?.end()
  }

  async #hold(requestFor: (id: number) => Promise<ScannerRequest>): Promise<Snapshot> {
    clearTimeout(this.#idle)
    this.#held++
    try {
      const id = ++this.#count
      const request = await requestFor(id)
      const scanner = this.#start()
      const { gaps, saved } = await this.#ask(scanner, request)
      return gaps.length > 0 ? { gaps } : { scanner, id, saved }
    } catch (error) {
      return { gaps: [{ reason: 'failed', detail: errorMessage(error) }] }
    }
  }

  #start(): Scanner {
    const { root, storage, store } = this.#options
    if (this.#isClosed) throw new Error('The project has been closed.')
    if (this.#scanner?.hasEnded === false) return this.#scanner
    const skipped = [storage.home, storage.own(), path.dirname(storage.project(root))]
    this.#scanner = new Scanner({
      root,
      skipped,
      homes: this.homes,
      heldFolder: storage.own('held'),
      ...store.folders,
    })
    store
      .limits()
      .then(({ expiryDays }) => releaseAbandonedHolds(storage.own('held'), expiryDays))
      .catch(() => undefined)
    return this.#scanner
  }

  async #ask(scanner: Scanner, request: ScannerRequest): Promise<Omit<ScannerReply, 'storedBytes'>> {
    const { storedBytes, ...findings } = await scanner.ask(request)
    this.#options.store.grew(storedBytes)
    return findings
  }
}
