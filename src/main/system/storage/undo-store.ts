import { rm, stat } from 'node:fs/promises'
import { z } from 'zod'
import { type StoreLimits, storeLimitsSchema, type StoreStatus } from '#contract/store'
import { BlobStore } from './blobs'
import { unlessMissing } from '../errors'
import { Locks } from '../fs/locks'
import { writePrivateFile } from '../fs/private-files'
import type { StoragePaths } from './paths'
import { DAY_MS, type FindNeeds, IN_USE_MS, type StoreFolders, sweep, usedBytes } from './store-sweep'
import { VersionedJsonFile } from './versioned-json'
import { logError } from '../log'

const storedSchema = storeLimitsSchema.extend({ version: z.literal(1) })
const DEFAULTS = { version: 1, quotaBytes: 5 * 1024 ** 3, expiryDays: 30 } as const
/** Measuring the store means listing it, so it is done only once this share of the quota has been added. */
const GROWTH_SHARE = 0.02

/** All copies of files that Coppice keeps, within a quota and an age. */
export class UndoStore {
  readonly blobs: BlobStore
  readonly folders: StoreFolders
  readonly #settings: VersionedJsonFile<z.infer<typeof storedSchema>>
  /** An empty file, as old as the last sweep by any process. */
  readonly #sweptFile: string
  readonly #sweeps = new Locks()
  readonly #closing = new AbortController()
  #quotaBytes: number = DEFAULTS.quotaBytes
  #growth = 0
  #nextCheck = 0
  /** A check is queued behind a sweep, so no other is needed. */
  #isWaiting = false

  constructor(
    storage: StoragePaths,
    onSetAside: (file: string) => void,
    private readonly findNeeds: FindNeeds,
  ) {
    this.folders = { blobFolder: storage.own('blobs'), snapshotFolder: storage.own('snapshots') }
    this.blobs = new BlobStore(this.folders.blobFolder, (bytes) => this.grew(bytes))
    this.#sweptFile = storage.own('swept')
    const file = storage.own('store.json')
    this.#settings = new VersionedJsonFile({ file, schema: storedSchema, empty: DEFAULTS, onSetAside })
  }

  async limits(): Promise<StoreLimits> {
    const { quotaBytes, expiryDays } = await this.#settings.read()
    this.#quotaBytes = quotaBytes
    return { quotaBytes, expiryDays }
  }

  async status(): Promise<StoreStatus> {
    return { usedBytes: await usedBytes(this.folders, this.#closing.signal), ...(await this.limits()) }
  }

  async configure(limits: StoreLimits): Promise<StoreStatus> {
    const valid = storeLimitsSchema.parse(limits)
    await this.#settings.update(() => ({ version: 1, ...valid }))
    await this.#inOrder(() => this.#sweep())
    return this.status()
  }

  /** Counts added bytes, and starts a sweep in the background when one is due. */
  grew(bytes: number): void {
    this.#growth += bytes
    if (this.#isWaiting || (!this.#mayBeFull() && Date.now() < this.#nextCheck)) return
    this.#isWaiting = true
    this.#nextCheck = Date.now() + IN_USE_MS
    this.#inOrder(async () => {
      this.#isWaiting = false
      const sweptAt = (await unlessMissing(stat(this.#sweptFile)))?.mtimeMs ?? 0
      const mustSweep = this.#mayBeFull() || Math.abs(Date.now() - sweptAt) > DAY_MS
      if (!mustSweep) return
      this.#growth = 0
      await this.#sweep()
    }).catch((error: unknown) => this.#closing.signal.aborted || logError('sweep the undo store', error))
  }

  async close(): Promise<void> {
    this.#closing.abort()
    await this.#inOrder(() => Promise.resolve())
  }

  #mayBeFull(): boolean {
    return this.#growth > this.#quotaBytes * GROWTH_SHARE
  }

  #inOrder(work: () => Promise<void>): Promise<void> {
    return this.#sweeps.hold([this.#sweptFile], work)
  }

  async #sweep(): Promise<void> {
    const { signal } = this.#closing
    signal.throwIfAborted()
    const fits = await sweep(this.folders, await this.limits(), this.findNeeds, signal)
    // What a running turn kept over the quota goes at the next check.
    await (fits ? writePrivateFile(this.#sweptFile, '') : rm(this.#sweptFile, { force: true }))
  }
}
