import { isDeepStrictEqual } from 'node:util'
import type { ExtensionProblem } from '#contract/extensions'
import type { TrustItem } from '#contract/permissions'
import type { Checkouts } from '../settings/places'
import type { Settings } from '../settings/settings'
import { SettingsWatcher } from '../settings/settings-watcher'
import { Locks } from '../system/locks'
import type { Storage } from '../system/storage'
import { type Definition, DefinitionFiles } from './definition-files'
import { definitionFolders } from './definition-folders'
import { trustedOf } from './definition-trust'
import type { Plugin } from './plugin'

export interface ProjectExtensionsOptions extends Checkouts {
  storage: Storage
  /** Whether to notice changes on disk without being asked. */
  watch: boolean
  readSettings(): Promise<Settings>
  /** Told what the project's definitions hold that needs trust. */
  onItems(items: TrustItem[]): Promise<void>
  onChange(): void
}

/** What is on disk and may be used. */
export interface Extensions {
  plugins: Plugin[]
  /** Skills, commands and agents, in the order of `definitionFolders`. Names may repeat. */
  definitions: Definition[]
  /** Of the definitions' files. */
  problems: ExtensionProblem[]
}

/** Finds one project's plugins and definitions, and keeps up with their files. */
export class ProjectExtensions {
  readonly #options: ProjectExtensionsOptions
  readonly #files = new DefinitionFiles()
  readonly #locks = new Locks()
  readonly #nested = new Set<string>()
  readonly #watcher: SettingsWatcher | null
  #watched: string[] = []
  #items: TrustItem[] = []
  #last: Extensions | null = null

  constructor(options: ProjectExtensionsOptions) {
    this.#options = options
    this.#watcher = options.watch
      ? new SettingsWatcher(
          () => this.#watched,
          () => this.current(),
        )
      : null
  }

  /** As the files are now. It never rejects, and gives the same object until something changes. */
  current(): Promise<Extensions> {
    return this.#locks.hold(['files'], () => this.#refresh())
  }

  /** As they were last read, for what has to be quick. A turn and the watcher read them afresh. */
  async latest(): Promise<Extensions> {
    return this.#last ?? this.current()
  }

  /** From now on, this subfolder's own definitions count too. */
  addNested(folder: string): void {
    this.#nested.add(folder)
  }

  lookSoon(): void {
    this.#watcher?.lookSoon()
  }

  async close(): Promise<void> {
    await this.#watcher?.close()
    await this.#locks.hold(['files'], () => Promise.resolve())
  }

  async #refresh(): Promise<Extensions> {
    const options = this.#options
    const settings = await options.readSettings()
    const plugins: Plugin[] = []
    const { userHome } = options.storage
    const found = await this.#files.read(
      await definitionFolders({ ...options, userHome, settings, plugins, nested: [...this.#nested] }),
    )
    const { definitions, problems, items } = trustedOf(found.definitions, options, settings)
    if (!isDeepStrictEqual(found.watched, this.#watched)) this.lookSoon()
    this.#watched = found.watched
    if (!isDeepStrictEqual(items, this.#items)) await options.onItems((this.#items = items))

    const last = this.#last
    const fresh = { plugins, definitions, problems: [...found.problems, ...problems] }
    if (last && isDeepStrictEqual(fresh, last)) return last
    this.#last = fresh
    if (last) options.onChange()
    return fresh
  }
}
