import type { Locks } from '../../system/locks'

export interface TrackerOptions {
  root: string
  /** By real path, and shared by all sessions. */
  fileLocks: Locks
}

/** Finds out what commands change in one project. Its sessions share it. */
export class ChangeTracker {
  readonly #options: TrackerOptions

  constructor(options: TrackerOptions) {
    this.#options = options
  }

  /** Runs a write of our own with its paths locked: a file tool's, an undo's or a save from the window. */
  writing<Value>(paths: readonly string[], work: () => Promise<Value>): Promise<Value> {
    return this.#options.fileLocks.hold(paths, work)
  }
}
