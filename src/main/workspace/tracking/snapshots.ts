import os from 'node:os'
import path from 'node:path'
import type { Gap } from '#contract/journal'
import { messageOf } from '#contract/problems'
import type { Environment } from '../../system/environment'
import { isInside } from '../../system/paths'
import type { Secrets } from '../../system/secrets'
import type { Storage } from '../../system/storage'
import type { Store } from '../../system/store'
import type { Findings, ScannerRequest } from './protocol'
import { Scanner } from './scanner'

const MAX_PROJECT_BYTES = 1024 ** 3
/** After this long without a snapshot the thread gives its memory back. */
const IDLE_MS = 15 * 60_000

export interface SnapshotsOptions {
  root: string
  storage: Storage
  store: Store
  secrets: Secrets
  environment: () => Promise<Environment>
}

/** The project at one moment, or why it could not be looked at. */
export type Snapshot = { scanner: Scanner; id: number } | { gaps: Gap[] }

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

  /** Each must be released. */
  async take(): Promise<Snapshot> {
    const { root, storage, store, secrets } = this.#options
    clearTimeout(this.#idle)
    this.#held++
    try {
      const isTooWide = [storage.userHome, os.homedir()].some((home) => isInside(root, home))
      if (isTooWide || path.dirname(root) === root) return { gaps: [{ reason: 'home-folder' }] }

      const maxBytes = Math.min(MAX_PROJECT_BYTES, (await store.limits()).quotaBytes / 2)
      const scanner = this.#start()
      const id = ++this.#count
      const keys = [...secrets.keys]
      const { gaps } = await this.#ask(scanner, { type: 'scan', snapshot: id, maxBytes, keys })
      return gaps.length > 0 ? { gaps } : { scanner, id }
    } catch (error) {
      return { gaps: [{ reason: 'failed', detail: messageOf(error) }] }
    }
  }

  async compare(before: Snapshot, after: Snapshot, since: number): Promise<Findings> {
    if ('gaps' in before) return { files: [], gaps: before.gaps }
    if ('gaps' in after) return { files: [], gaps: after.gaps }
    const environment = await this.#options.environment()
    return this.#ask(before.scanner, {
      type: 'compare',
      before: before.id,
      after: after.id,
      since,
      environment,
    })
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

  #start(): Scanner {
    const { root, storage, store } = this.#options
    if (this.#isClosed) throw new Error('The project has been closed.')
    if (this.#scanner?.hasEnded === false) return this.#scanner
    const skipped = [storage.home, storage.own(), path.dirname(storage.project(root))]
    this.#scanner = new Scanner({ root, skipped, ...store.folders })
    return this.#scanner
  }

  async #ask(scanner: Scanner, request: ScannerRequest): Promise<Findings> {
    const { storedBytes, ...findings } = await scanner.ask(request)
    this.#options.store.grew(storedBytes)
    return findings
  }
}
