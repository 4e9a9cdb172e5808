import { stat } from 'node:fs/promises'
import path from 'node:path'
import { mapConcurrently } from '../../system/concurrency'
import type { WorkspaceSearch } from '../../workspace/search/search'

const MAX_FILES = 50_000
/** Besides its sources, these tell a server what the project is. */
const PROJECT_FILES =
  /(^|[\\/])([jt]sconfig[\w.-]*\.json|package\.json|pyrightconfig\.json|pyproject\.toml|go\.mod|Cargo\.toml|compile_commands\.json)$/
export const CHANGE = { created: 1, changed: 2, deleted: 3 } as const

export interface DiskChange {
  file: string
  type: (typeof CHANGE)[keyof typeof CHANGE]
}

/** Servers leave watching to their client. Looking when one is needed takes none of the system's watches. */
export class DiskChanges {
  readonly #search: WorkspaceSearch
  readonly #isSource: (file: string) => boolean
  #times: Map<string, number | undefined> | undefined

  constructor(search: WorkspaceSearch, isSource: (file: string) => boolean) {
    this.#search = search
    this.#isSource = isSource
  }

  /** What has changed since the last look. The first finds nothing. */
  async look(): Promise<DiskChange[]> {
    const folder = this.#search.root
    const { items } = await this.#search.files(
      { folder, signal: new AbortController().signal },
      { limit: MAX_FILES },
    )
    const files = items
      .filter((file) => this.#isSource(file) || PROJECT_FILES.test(file))
      .map((file) => path.join(folder, file))
    const times = await mapConcurrently(files, async (file) => (await stat(file).catch(() => null))?.ctimeMs)
    const now = new Map(files.map((file, index) => [file, times[index]]))
    const before = this.#times ?? now
    this.#times = now
    return [
      ...files
        .filter((file) => before.get(file) !== now.get(file))
        .map((file) => ({ file, type: before.has(file) ? CHANGE.changed : CHANGE.created })),
      ...[...before.keys()].filter((file) => !now.has(file)).map((file) => ({ file, type: CHANGE.deleted })),
    ]
  }
}
