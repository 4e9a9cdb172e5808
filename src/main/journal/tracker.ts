import type { FileState } from '#contract/journal'
import type { Locks } from '../system/fs/locks'
import { makePrivateFolder } from '../system/fs/private-files'
import { logged } from '../system/log'
import type { BlobStore } from '../system/storage/blobs'
import { captureState } from '../system/storage/file-state'
import { Markers, type Written } from './markers'
import type { Findings, NamedPath, SavedSnapshot } from './protocol'
import { RunningCalls } from './running-calls'
import { Snapshots, type SnapshotsOptions } from './snapshots'
import { findUnkeepable } from './unkeepable'
import { Watch } from './watch'

export interface TrackerOptions extends SnapshotsOptions {
  blobs: BlobStore
  /** By real path, and shared by all sessions. */
  fileLocks: Locks
}

/** Finds out what commands change in one project. All sessions of the project share one tracker. */
export class ChangeTracker {
  readonly #options: TrackerOptions
  readonly #snapshots: Snapshots
  readonly #markers: Markers

  constructor(options: TrackerOptions) {
    this.#options = options
    this.#snapshots = new Snapshots(options)
    this.#markers = new Markers(options.storage.own('activity'))
  }

  /** Takes the first snapshot in the background, so that the first command need not wait for it. */
  prepare(): void {
    const snapshots = this.#snapshots
    if (!snapshots.isWarm) void snapshots.take().then((snapshot) => snapshots.release(snapshot))
  }

  /** Each session needs a watch of its own. */
  watch(): Watch {
    return new Watch({ root: this.#options.root, snapshots: this.#snapshots, markers: this.#markers })
  }

  get root(): string {
    return this.#options.root
  }

  get home(): string {
    return this.#options.storage.userHome
  }

  runningCalls(sessionId: string): RunningCalls {
    return new RunningCalls(this.#options.storage.own('running'), sessionId)
  }

  /** What has changed since a snapshot that a killed process took. */
  async findChangesSince(saved: SavedSnapshot, since: number): Promise<Findings> {
    const snapshots = this.#snapshots
    const before = await snapshots.load(saved)
    const after = await snapshots.take(undefined, before)
    try {
      return await snapshots.compare(before, after, since)
    } finally {
      snapshots.release(before)
      snapshots.release(after)
    }
  }

  /** The first path that a command would destroy permanently, because the store cannot keep a copy. */
  async findUnkeepable(named: readonly NamedPath[]): Promise<string | null> {
    const { store, storage } = this.#options
    const destroyed = named.filter(({ how }) => how !== 'changed')
    if (destroyed.length === 0) return null
    const storeFolder = storage.own()
    await makePrivateFolder(storeFolder)
    const { quotaBytes } = await store.limits()
    return findUnkeepable(destroyed, { storeFolder, quotaBytes, homes: this.#snapshots.homes })
  }

  /**
   * Runs one of Coppice's own writes with its paths locked: a file tool's, an undo's or a save from the window.
   * Overlapping commands and jobs are notified, so that the write is not counted as their change.
   */
  writing<Value>(paths: readonly string[], work: () => Promise<Value>): Promise<Value> {
    if (paths.length === 0) return work()
    return this.#options.fileLocks.hold(paths, async () => {
      // Storage that is full or read-only must not keep the user from saving.
      const marker = await this.#markers.place('write', paths).catch(logged('place a marker'))
      const earlier = marker?.isWatched ? await this.#captureStates(paths) : null
      try {
        return await work()
      } finally {
        await marker?.report(() => this.#written(paths, earlier)).catch(logged('report a write'))
        await marker?.remove()
      }
    })
  }

  close(): Promise<void> {
    return this.#snapshots.close()
  }

  /** Leaves out what cannot be read. */
  async #captureStates(paths: readonly string[]): Promise<Map<string, FileState>> {
    const states = new Map<string, FileState>()
    for (const path of paths) {
      const state = await captureState(path, this.#options.blobs).catch(logged('read the state of a file'))
      if (state !== undefined) states.set(path, state)
    }
    return states
  }

  async #written(paths: readonly string[], earlier: Map<string, FileState> | null): Promise<Written[]> {
    const later = await this.#captureStates(paths)
    return [...later].map(([path, after]) => ({ path, before: earlier?.get(path), after }))
  }
}
