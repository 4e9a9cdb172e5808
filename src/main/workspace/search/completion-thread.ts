import { parentPort } from 'node:worker_threads'
import fuzzysort from 'fuzzysort'

/** Up to this many paths, all are scored in full. */
const FEW_PATHS = 10_000
const SHORTLIST = 200

function foldCase(text: string): string {
  const lower = text.toLowerCase()
  return /^\p{ASCII}*$/u.test(lower) ? lower : lower.normalize('NFD').replace(/\p{M}/gu, '')
}

/** The texts that hold the letters of each word of a query in order. Each letter that is typed narrows them. */
class LooseMatches {
  /** For each match: its place, where the query's last letter ends in it, and in how many pieces it was found. */
  readonly #places: Int32Array
  readonly #ends: Int32Array
  readonly #pieces: Int32Array
  #count = 0
  #query: string | null = null

  constructor(private readonly texts: readonly string[]) {
    this.#places = new Int32Array(texts.length)
    this.#ends = new Int32Array(texts.length)
    this.#pieces = new Int32Array(texts.length)
  }

  follow(query: string): void {
    if (this.#query === null || !query.startsWith(this.#query)) {
      this.#query = ''
      this.#count = this.texts.length
      for (let place = 0; place < this.#count; place++) this.#places[place] = place
      this.#ends.fill(-1)
      this.#pieces.fill(0)
    }
    for (const letter of query.slice(this.#query.length)) {
      if (/\s/.test(letter)) this.#ends.fill(-1)
      else this.#narrow(letter)
    }
    this.#query = query
  }

  /** Their places, those in the fewest pieces first. */
  best(): number[] {
    const ranks: number[][] = []
    for (let match = 0; match < this.#count; match++) {
      const equals = (ranks[this.#pieces[match] ?? 0] ??= [])
      if (equals.length < SHORTLIST) equals.push(this.#places[match] ?? 0)
    }
    return ranks.flat()
  }

  #narrow(letter: string): void {
    let kept = 0
    for (let match = 0; match < this.#count; match++) {
      const place = this.#places[match] ?? 0
      const end = this.#ends[match] ?? 0
      const at = this.texts[place]?.indexOf(letter, end) ?? -1
      if (at < 0) continue
      this.#places[kept] = place
      this.#ends[kept] = at + letter.length
      this.#pieces[kept++] = (this.#pieces[match] ?? 0) + (at === end ? 0 : 1)
    }
    this.#count = kept
  }
}

/** One search through many texts joined is several times faster than a search through each. */
class JoinedTexts {
  readonly #joined: string
  readonly #ends: number[]

  constructor(private readonly texts: readonly string[]) {
    let end = 0
    this.#joined = texts.join('\0')
    this.#ends = texts.map((text) => (end += text.length + 1))
  }

  /** The places of the texts that hold each word whole. */
  *findContaining(words: readonly string[]): Generator<number> {
    const [longest = ''] = words.toSorted((one, other) => other.length - one.length)
    for (let index = 0, from = 0; index < this.#ends.length; from = this.#ends[index++] ?? 0) {
      const at = this.#joined.indexOf(longest, from)
      if (at < 0) return
      while ((this.#ends[index] ?? Infinity) <= at) index++
      if (words.every((word) => this.texts[index]?.includes(word))) yield index
    }
  }
}

/** Picks the paths that are worth a fuzzy score, which is too slow for all of a large project's at each key. */
export class PathShortlist {
  readonly #lastNames: JoinedTexts
  readonly #wholePaths: JoinedTexts
  readonly #loose: LooseMatches

  /** Among equals, earlier paths are kept. */
  constructor(private readonly paths: readonly string[]) {
    const texts = paths.length > FEW_PATHS ? paths.map(foldCase) : []
    this.#lastNames = new JoinedTexts(
      texts.map((path) => path.slice(path.lastIndexOf('/', path.length - 2) + 1)),
    )
    this.#wholePaths = new JoinedTexts(texts)
    this.#loose = new LooseMatches(texts)
  }

  for(typed: string): readonly string[] {
    if (this.paths.length <= FEW_PATHS) return this.paths
    const chosen = new Set<string>()
    for (const index of this.#bestFirst(foldCase(typed)))
      if (chosen.add(this.paths[index] ?? '').size === SHORTLIST) break
    return [...chosen]
  }

  /** Does now, while nobody waits, most of what the next letter will need. */
  prepareAfter(typed: string): void {
    this.#loose.follow(foldCase(typed))
  }

  /** Those whose last name holds each word whole, then those whose path does, then those with the fewest pieces. */
  *#bestFirst(query: string): Generator<number> {
    const words = query.split(/\s+/)
    yield* this.#lastNames.findContaining(words)
    yield* this.#wholePaths.findContaining(words)
    this.#loose.follow(query)
    yield* this.#loose.best()
  }
}

/** A listing has NUL between its paths, and gets no answer. Queries are answered in order. */
export type CompletionRequest = { listing: string } | { query: string }

const MAX_COMPLETIONS = 20

let files = new Set<string>()
/** Files and folders, shallow ones first. */
let paths: string[] = []
let shortlist = new PathShortlist(paths)

function setListing(listed: string[]): void {
  if (listed.length === files.size && listed.every((file) => files.has(file))) return
  files = new Set(listed)
  paths = shallowFirst([...listFolders(listed), ...listed])
  shortlist = new PathShortlist(paths)
}

function complete(wanted: string): string[] {
  if (wanted === '' || (wanted.endsWith('/') && paths.includes(wanted)))
    return paths.filter((entry) => entry !== wanted && entry.startsWith(wanted)).slice(0, MAX_COMPLETIONS)
  return fuzzysort
    .go(wanted, shortlist.for(wanted), { limit: MAX_COMPLETIONS, threshold: 0 })
    .map(({ target }) => target)
}

function listFolders(files: readonly string[]): Set<string> {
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
  if ('listing' in request) return setListing(request.listing.split('\0').filter(Boolean))
  const wanted = request.query.trim().replaceAll('\\', '/').replace(/^\.\//, '')
  parentPort?.postMessage(complete(wanted))
  shortlist.prepareAfter(wanted)
})
