import type { Snapshot } from 'fuzzysort'
import type { WorkspaceSearch } from './search'

const MAX_COMPLETIONS = 20
const MAX_FILES = 50_000
const FRESH_MS = 5000

interface Listing {
  /** Files and folders, shallow ones first. */
  paths: string[]
  searchable?: Snapshot
}

/** Completes `@` mentions from the workspace's files, leaving out ignored ones. */
export class FileIndex {
  readonly #search: WorkspaceSearch
  #listing: Promise<Listing> | null = null
  #staleAt = 0

  constructor(search: WorkspaceSearch) {
    this.#search = search
  }

  /** The best matches, relative and with `/`. Folders end in `/`. */
  async complete(query: string): Promise<string[]> {
    const wanted = query.trim().replaceAll('\\', '/').replace(/^\.\//, '')
    const listing = await this.#current()
    if (wanted === '' || (wanted.endsWith('/') && listing.paths.includes(wanted))) {
      return listing.paths
        .filter((entry) => entry !== wanted && entry.startsWith(wanted))
        .slice(0, MAX_COMPLETIONS)
    }
    const { default: fuzzysort } = await import('fuzzysort')
    listing.searchable ??= fuzzysort.snapshot(listing.paths)
    return fuzzysort
      .go(wanted, listing.searchable, { limit: MAX_COMPLETIONS, threshold: 0 })
      .map(({ target }) => target)
  }

  #current(): Promise<Listing> {
    if (this.#listing && Date.now() < this.#staleAt) return this.#listing
    this.#staleAt = Infinity
    this.#listing = this.#list()
    return this.#listing
  }

  async #list(): Promise<Listing> {
    try {
      const { items } = await this.#search.files({ folder: this.#search.root }, { limit: MAX_FILES })
      this.#staleAt = Date.now() + FRESH_MS
      return { paths: shallowFirst([...foldersOf(items), ...items]) }
    } catch (error) {
      this.#listing = null
      throw error
    }
  }
}

function foldersOf(files: readonly string[]): Set<string> {
  const folders = new Set<string>()
  for (const file of files) {
    for (let end = file.lastIndexOf('/'); end > 0; end = file.lastIndexOf('/', end - 1)) {
      const folder = file.slice(0, end + 1)
      if (folders.has(folder)) break
      folders.add(folder)
    }
  }
  return folders
}

/** By depth. At each depth, folders come before files, and hidden entries last. */
function shallowFirst(paths: readonly string[]): string[] {
  const ranked = paths.map((entry) => {
    const depth = entry.slice(0, -1).split('/').length
    return { entry, rank: depth * 4 + (/(?:^|\/)\./.test(entry) ? 2 : 0) + (entry.endsWith('/') ? 0 : 1) }
  })
  return ranked.sort((a, b) => a.rank - b.rank || (a.entry < b.entry ? -1 : 1)).map(({ entry }) => entry)
}
