import path from 'node:path'
import { pathMatcher, type PathPattern } from '../../system/path-patterns'
import type { Environment } from '../../system/variables'
import { runRipgrep } from '../ripgrep'
import { entriesOf, isUnder, placeAt } from './places'

export const MAX_MATCHES = 500
const MAX_FOLDERS = 5000
const SEARCH_MS = 10_000
const WILDCARD = /[*?[\\]/

export interface PatternSearch {
  /** A restriction ignores case. */
  isRestriction: boolean
  /** Symbolic links to test as well, since ripgrep lists none. */
  links: readonly string[]
  environment: Environment
}

/** The paths that the patterns name now. One without wildcards is given even if it is missing. */
export async function pathsMatching(
  patterns: readonly PathPattern[],
  search: PatternSearch,
): Promise<string[]> {
  const found: string[] = []
  const deep = new Map<string, PathPattern[]>()
  for (const { base, pattern } of patterns) {
    const isAnchored = pattern === '' || pattern.replace(/\/$/, '').includes('/')
    const names = pattern.split('/').filter(Boolean)
    while (names.at(-1) === '**') names.pop()
    if (!isAnchored && names.length > 0) names.unshift('**')

    const split = names.includes('**') ? names.indexOf('**') : names.length
    const rest = names.slice(split).join('/') + (pattern.endsWith('/') ? '/' : '')
    for (const start of await stepThrough({ base, pattern }, names.slice(0, split), search)) {
      if (split === names.length) found.push(start)
      else deep.set(start, [...(deep.get(start) ?? []), { base: start, pattern: rest }])
    }
  }
  for (const [folder, within] of deep) found.push(...(await searchBelow(folder, within, search)))
  if (found.length > MAX_MATCHES) throw tooWide(patterns, `match more than ${MAX_MATCHES} paths`)
  return found
}

async function stepThrough(whole: PathPattern, names: string[], search: PatternSearch): Promise<string[]> {
  let paths = [whole.base]
  for (const name of names) {
    if (paths.length > MAX_FOLDERS) throw tooWide([whole], `lead through more than ${MAX_FOLDERS} folders`)
    const steps = paths.map(async (base) => {
      if (!WILDCARD.test(name)) return [path.join(base, name)]
      const matches = pathMatcher({ base, pattern: `/${name}` }, search.isRestriction)
      return (await entriesOf(base)).map((entry) => path.join(base, entry.name)).filter((one) => matches(one))
    })
    paths = (await Promise.all(steps)).flat()
  }
  return paths
}

async function searchBelow(
  folder: string,
  patterns: PathPattern[],
  search: PatternSearch,
): Promise<string[]> {
  if (!(await placeAt(folder))?.isFolder) return []
  const matchers = patterns.map((pattern) => pathMatcher(pattern, search.isRestriction))
  const found: string[] = []

  /** Takes the topmost match on the way to a file, so that a folder costs one mount. */
  function take(file: string): boolean {
    if (isUnder(found, file)) return true
    let current = folder
    for (const name of path.relative(folder, file).split(path.sep)) {
      current = path.join(current, name)
      if (matchers.some((matches) => matches(current, current !== file))) {
        return found.push(current) <= MAX_MATCHES
      }
    }
    return true
  }

  const globs = patterns.flatMap(({ pattern }) => {
    // Braces are plain characters in gitignore syntax.
    const glob = pattern
      .replace(/\/$/, '')
      .replace(/\\.|[{}]/g, (text) => (text.length > 1 ? text : `\\${text}`))
    return [glob, `${glob}/**`]
  })
  if (folder === '/') globs.push('!/proc', '!/sys', '!/dev')
  const { timedOut, errors } = await runRipgrep({
    args: [
      '--files',
      '--null',
      '--hidden',
      '--no-ignore',
      '--no-messages',
      ...globs.map((one) => `--iglob=${one}`),
    ],
    cwd: folder,
    environment: search.environment,
    separator: '\0',
    deadline: performance.now() + SEARCH_MS,
    onRecord: (file) => take(path.join(folder, file)),
  })
  if (timedOut) throw tooWide(patterns, `take more than ${SEARCH_MS / 1000} seconds to search for`)
  if (errors.includes('glob')) throw tooWide(patterns, `cannot be searched for (${errors})`)
  for (const link of search.links) if (isUnder([folder], link)) take(link)
  return found
}

function tooWide(patterns: readonly PathPattern[], problem: string): Error {
  const shown = patterns.map(({ base, pattern }) => path.join(base, pattern)).join(', ')
  return new Error(
    `the path rules for ${shown} ${problem}. Ask the user to narrow them, for example to a folder`,
  )
}
