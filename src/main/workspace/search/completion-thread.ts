import { parentPort } from 'node:worker_threads'
import fuzzysort from 'fuzzysort'
import { PathShortlist } from './path-shortlist'

/** A listing has NUL between its paths, and gets no answer. Queries are answered in order. */
export type CompletionRequest = { listing: string } | { query: string }

const MAX_COMPLETIONS = 20

let files = new Set<string>()
/** Files and folders, shallow ones first. */
let paths: string[] = []
let shortlist = new PathShortlist(paths)

function take(listed: string[]): void {
  if (listed.length === files.size && listed.every((file) => files.has(file))) return
  files = new Set(listed)
  paths = shallowFirst([...foldersOf(listed), ...listed])
  shortlist = new PathShortlist(paths)
}

function complete(wanted: string): string[] {
  if (wanted === '' || (wanted.endsWith('/') && paths.includes(wanted)))
    return paths.filter((entry) => entry !== wanted && entry.startsWith(wanted)).slice(0, MAX_COMPLETIONS)
  return fuzzysort
    .go(wanted, shortlist.for(wanted), { limit: MAX_COMPLETIONS, threshold: 0 })
    .map(({ target }) => target)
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

parentPort?.on('message', (request: CompletionRequest) => {
  if ('listing' in request) return take(request.listing.split('\0').filter(Boolean))
  const wanted = request.query.trim().replaceAll('\\', '/').replace(/^\.\//, '')
  parentPort?.postMessage(complete(wanted))
  shortlist.prepareAfter(wanted)
})
