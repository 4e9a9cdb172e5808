import type { FSWatcher } from 'chokidar'
import { waitFor } from '../../system/waiting'

/** A network drive that hangs must not keep a project from closing. */
const START_LIMIT_MS = 5000

interface WatchListener {
  /** `isFolder`: a folder has come or gone, so the set to watch may have changed. */
  changed(path: string, isFolder: boolean): void
  /** The system refused a watch, usually because it has none left. */
  failed(): void
}

/** Watches a set of folders, each without its subfolders, so nothing is registered that was not asked for. */
export class FolderWatcher {
  readonly #watchers = new Map<string, FSWatcher>()

  constructor(private readonly listener: WatchListener) {}

  /** Resolves once the new folders are watched, and returns whether there were any. Calls must not overlap. */
  async watchOnly(folders: ReadonlySet<string>): Promise<boolean> {
    await Promise.all(
      [...this.#watchers.keys()].filter((old) => !folders.has(old)).map((old) => this.#drop(old)),
    )
    const added = [...folders].filter((folder) => !this.#watchers.has(folder))
    if (added.length === 0) return false

    const { watch } = await import('chokidar')
    const started = added.map((folder) => {
      const watcher = watch(folder, {
        depth: 0,
        ignoreInitial: true,
        followSymlinks: false,
        ignorePermissionErrors: true,
        ignored: /[\\/](node_modules|\.coppice-[\w-]+\.tmp)$/,
      })
      this.#watchers.set(folder, watcher)
      watcher.on('all', (event, path) => this.listener.changed(path, event.endsWith('Dir')))
      watcher.on('error', () => this.listener.failed())
      return new Promise<unknown>((resolve) =>
        watcher.once('ready', () => resolve(null)).once('error', resolve),
      )
    })
    if ((await waitFor(Promise.all(started), START_LIMIT_MS)) === 'timeout') this.listener.failed()
    return true
  }

  async #drop(folder: string): Promise<void> {
    const watcher = this.#watchers.get(folder)
    this.#watchers.delete(folder)
    await watcher?.close()
  }
}
