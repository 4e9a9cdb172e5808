/** Up to this many paths, all are scored in full. */
const FEW_PATHS = 10_000
const SHORTLIST = 500

function folded(text: string): string {
  const lower = text.toLowerCase()
  return /^\p{ASCII}*$/u.test(lower) ? lower : lower.normalize('NFD').replace(/\p{M}/gu, '')
}

/** 0: the word is in the last name. 1: it is elsewhere. More: it is in that many pieces. -1: it is not there. */
function roughness(path: string, word: string): number {
  let pieces = 0
  let next = -1
  for (let index = 0; index < word.length; index++) {
    if (next < 0 || path.charCodeAt(next) !== word.charCodeAt(index)) {
      next = path.indexOf(word.charAt(index), next)
      if (next < 0) return -1
      pieces++
    }
    next++
  }
  if (path.includes(word, path.lastIndexOf('/', path.length - 2) + 1)) return 0
  return pieces === 1 || path.includes(word) ? 1 : pieces
}

/** Picks the paths that are worth a fuzzy score, which is too slow for all of a large project's at each key. */
export class PathShortlist {
  readonly #paths: readonly string[]
  readonly #folded: string[]
  /** Typing on can only narrow the matches. */
  #last: { query: string; matches: number[] } | null = null

  /** Among equals, earlier paths are kept. */
  constructor(paths: readonly string[]) {
    this.#paths = paths
    this.#folded = paths.length > FEW_PATHS ? paths.map(folded) : []
  }

  for(typed: string): readonly string[] {
    if (this.#paths.length <= FEW_PATHS) return this.#paths
    const query = folded(typed)
    const words = query.split(/\s+/)
    const candidates =
      this.#last && query.startsWith(this.#last.query) ? this.#last.matches : this.#paths.keys()
    const matches: number[] = []
    const byRoughness: string[][] = []
    for (const index of candidates) {
      let total = 0
      for (const word of words) {
        const rough = roughness(this.#folded[index] ?? '', word)
        total = rough < 0 ? -Infinity : total + rough
      }
      if (total < 0) continue
      matches.push(index)
      const equals = (byRoughness[total] ??= [])
      if (equals.length < SHORTLIST) equals.push(this.#paths[index] ?? '')
      // Nothing later can be better, which spares a short query most of the paths.
      if (total === 0 && equals.length === SHORTLIST) return equals
    }
    this.#last = { query, matches }
    return byRoughness.flat().slice(0, SHORTLIST)
  }
}
