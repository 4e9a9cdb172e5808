import path from 'node:path'
import { pathMatcher, type PathPattern } from '../../system/fs/path-patterns'
import { isUnder, resolveExisting, tryReaddir } from '../../system/fs/probe'
import { loggedUnlessMissing } from '../../system/log'
import { type RipgrepOutcome, runRipgrep } from '../../system/process/ripgrep'
import { SECRET_FILE_GLOBS } from '../../system/secrets/secret-files'
import type { Environment } from '../../system/shell/variables'
import { DEPENDENCY_FOLDERS, listSkippedFolders } from './dependency-folders'

/** Each path and each folder that holds one costs a mount, and a thousand mounts take about two seconds. */
const MAX_PATHS = 1000
const MAX_MOUNTS = 1500
const MAX_MATCHES = 50_000
/** Up to this number, matches are covered one by one, which leaves their folders open for new files. */
const FEW = 50
const MAX_FOLDERS = 5000
const SEARCH_MS = 10_000
/** The limits of the search outside the workspace, for a rule that spans the home folder or the disk. */
const ELSEWHERE = { depth: 3, homeDepth: 5, ms: 1000, matches: 100 }
const LIST_FILES = ['--files', '--null', '--hidden', '--no-ignore', '--no-messages']
const WILDCARD = /[*?[\\]/

interface PatternSearch {
  /** A restriction ignores case. */
  isRestriction: boolean
  /** Symbolic links to test as well, since ripgrep lists none. */
  links: readonly string[]
  /** Folders that must stay open, even if all in them matches. */
  workspace: readonly string[]
  environment: Environment
}

export interface Match {
  path: string
  rule: PathPattern
}

/** The part of a rule that matches at any depth. */
interface Deep extends PathPattern {
  rule: PathPattern
}

export function formatPattern({ base, pattern }: PathPattern): string {
  return path.join(base, isAnchored(pattern) ? '' : '**', pattern)
}

function isAnchored(pattern: string): boolean {
  return pattern === '' || pattern.replace(/\/$/, '').includes('/')
}

/** The paths that the patterns name now. A pattern without wildcards gives its path even if the path is missing. */
export async function pathsMatching(
  patterns: readonly PathPattern[],
  search: PatternSearch,
): Promise<Match[]> {
  const found: Match[] = []
  const deep = new Map<string, Deep[]>()
  for (const rule of patterns) {
    const { base, pattern } = rule
    const names = pattern.split('/').filter(Boolean)
    while (names.at(-1) === '**') names.pop()
    if (!isAnchored(pattern) && names.length > 0) names.unshift('**')

    const split = names.includes('**') ? names.indexOf('**') : names.length
    const rest = names.slice(split).join('/') + (pattern.endsWith('/') ? '/' : '')
    for (const start of await stepThrough({ base, pattern }, names.slice(0, split), search)) {
      if (split === names.length) found.push({ path: start, rule })
      else deep.set(start, [...(deep.get(start) ?? []), { base: start, pattern: rest, rule }])
    }
  }
  const deadline = performance.now() + ELSEWHERE.ms
  for (const [folder, within] of deep) {
    const isWide = ({ rule }: Deep): boolean =>
      !isUnder(search.workspace, folder) && isDiskWide(rule, search.environment)
    const [wide, narrow] = [within.filter(isWide), within.filter((one) => !isWide(one))]
    if (wide.length > 0) found.push(...(await searchWide(folder, wide, search, deadline)))
    if (narrow.length > 0) found.push(...(await searchWhole(folder, narrow, search)))
  }
  const matches = search.isRestriction && found.length > FEW ? await byFolder(found, search.workspace) : found
  const folders = new Set(matches.map((match) => path.dirname(match.path)))
  if (matches.length > MAX_PATHS || matches.length + folders.size > MAX_MOUNTS) throw tooMany(matches)
  return matches
}

/** Puts a folder in the place of its entries where all of them match. */
async function byFolder(found: Match[], workspace: readonly string[]): Promise<Match[]> {
  const matches = new Map(found.map((match) => [match.path, match]))
  for (let level = found; level.length > 0;) {
    const parents = new Map(level.map(({ path: one, rule }) => [path.dirname(one), rule]))
    level = []
    for (const [folder, rule] of parents) {
      if (folder === rule.base || workspace.some((area) => isUnder([folder], area))) continue
      const entries = await tryReaddir(folder)
      const paths = entries.map(({ name }) => path.join(folder, name))
      if (paths.length === 0 || !paths.every((one) => matches.has(one))) continue
      // A link's target lies elsewhere, and still has to be covered.
      for (const entry of entries) if (!entry.isSymbolicLink()) matches.delete(path.join(folder, entry.name))
      matches.set(folder, { path: folder, rule })
      level.push({ path: folder, rule })
    }
  }
  return [...matches.values()]
}

async function stepThrough(whole: PathPattern, names: string[], search: PatternSearch): Promise<string[]> {
  let paths = [whole.base]
  for (const name of names) {
    if (paths.length > MAX_FOLDERS) throw tooWide([whole], `leads through more than ${MAX_FOLDERS} folders`)
    const steps = paths.map(async (base) => {
      if (!WILDCARD.test(name)) return [path.join(base, name)]
      const matches = pathMatcher({ base, pattern: `/${name}` }, search.isRestriction)
      return (await tryReaddir(base))
        .map((entry) => path.join(base, entry.name))
        .filter((one) => matches(one))
    })
    paths = (await Promise.all(steps)).flat()
  }
  return paths
}

/** Whether the rule's wildcards begin at the home folder or above it. */
function isDiskWide({ base, pattern }: PathPattern, { HOME: home }: Environment): boolean {
  const names = isAnchored(pattern) ? pattern.split('/') : []
  const wild = names.findIndex((name) => WILDCARD.test(name))
  const top = path.resolve(base, ...names.slice(0, wild === -1 ? undefined : wild))
  return top === '/' || (home !== undefined && isUnder([top], home))
}

/** The whole workspace is searched. The rest of the disk gets only a shallow search, which never fails a command. */
async function searchWide(
  top: string,
  patterns: Deep[],
  search: PatternSearch,
  deadline: number,
): Promise<Match[]> {
  const { workspace, environment } = search
  const areas = workspace.filter((area) => isUnder([top], area))
  const whole = areas.map((folder) => searchWhole(folder, patterns, search))
  const likely = new Map([[top, ELSEWHERE.depth], ...areas.map((area) => [path.dirname(area), 2] as const)])
  if (environment.HOME) likely.set(environment.HOME, ELSEWHERE.homeDepth)
  const shallow = [...likely]
    .filter(([folder]) => isUnder([top], folder) && !isUnder(workspace, folder))
    .map(async ([folder, depth]) => (await searchBelow({ folder, depth, deadline }, patterns, search)).found)
  const [inside, outside] = await Promise.all([Promise.all(whole), Promise.all(shallow)])
  const elsewhere = new Map(outside.flat().map((match) => [match.path, match]))
  const nearestFirst = [...elsewhere.values()]
    .filter((match) => !isUnder(workspace, match.path))
    .sort((one, other) => one.path.length - other.path.length)
  return [...inside.flat(), ...nearestFirst.slice(0, ELSEWHERE.matches)]
}

async function searchWhole(folder: string, patterns: Deep[], search: PatternSearch): Promise<Match[]> {
  const deadline = performance.now() + SEARCH_MS
  const { found, timedOut, errors } = await searchBelow({ folder, deadline }, patterns, search)
  const rules = patterns.map(({ rule }) => rule)
  if (timedOut) throw tooWide(rules, `takes more than ${SEARCH_MS / 1000} seconds to search for`)
  if (errors.includes('glob')) throw tooWide(rules, `cannot be searched for (${errors})`)
  if (found.length > MAX_MATCHES) throw tooMany(found)
  return found
}

/** The patterns share one base, which is `folder` or a folder above it. */
async function searchBelow(
  { folder, depth, deadline }: { folder: string; depth?: number; deadline: number },
  patterns: Deep[],
  search: PatternSearch,
): Promise<RipgrepOutcome & { found: Match[] }> {
  if (!(await resolveExisting(folder))?.isFolder) return { found: [], timedOut: false, errors: '' }
  const matchers = patterns.map(({ rule, ...pattern }) => ({
    rule,
    matches: pathMatcher(pattern, search.isRestriction),
    skipped: listSkippedFolders(rule.pattern),
  }))
  const covering = matchers.find(({ matches }) => folder !== patterns[0]?.base && matches(folder, true))
  if (covering) return { found: [{ path: folder, rule: covering.rule }], timedOut: false, errors: '' }
  const found = new Map<string, Match>()

  /** Takes the topmost match on the way to a file, so that a folder costs one mount. */
  function take(file: string): boolean {
    let current = folder
    let left = matchers
    for (const name of path.relative(folder, file).split(path.sep)) {
      current = path.join(current, name)
      if (found.has(current)) break
      if (current !== file) left = left.filter(({ skipped }) => !skipped.includes(name))
      const rule = left.find(({ matches }) => matches(current, current !== file))?.rule
      if (rule) return found.set(current, { path: current, rule }).size <= MAX_MATCHES
    }
    return true
  }

  const globs = patterns.flatMap(({ base, pattern }) => {
    const names = pattern.split('/').filter(Boolean)
    // Below the base, the first part of a match may lie above the folder that is searched.
    const within = base === folder ? names : ['**', ...names.slice(-1)]
    // Braces are plain characters in gitignore syntax.
    const glob = within.join('/').replace(/\\.|[{}]/g, (text) => (text.length > 1 ? text : `\\${text}`))
    return [glob, `${glob}/**`]
  })
  const skipped = DEPENDENCY_FOLDERS.filter((name) => matchers.every((one) => one.skipped.includes(name)))
  globs.push(...skipped.map((name) => `!${name}/`))
  if (depth !== undefined) globs.push('!.git/', '!.cache/')
  if (folder === '/') globs.push('!/proc', '!/sys', '!/dev')
  // Files in these folders come and go, and a path that is gone cannot be mounted over.
  if (folder === '/' && depth !== undefined) globs.push('!/tmp', '!/run')
  const outcome = await runRipgrep({
    args: [
      ...LIST_FILES,
      ...(depth === undefined ? [] : [`--max-depth=${depth}`]),
      ...globs.map((one) => `--iglob=${one}`),
    ],
    cwd: folder,
    environment: search.environment,
    separator: '\0',
    deadline,
    onRecord: (file) => take(path.join(folder, file)),
  })
  for (const link of search.links) if (isUnder([folder], link)) take(link)
  return { ...outcome, found: [...found.values()] }
}

function tooMany(matches: readonly Match[]): Error {
  const counts = new Map<PathPattern, number>()
  for (const { rule } of matches) counts.set(rule, (counts.get(rule) ?? 0) + 1)
  const most = Math.max(...counts.values())
  const widest = [...counts.keys()].filter((rule) => counts.get(rule) === most)
  return tooWide(widest, `matches ${most} separate paths or more, which is too many to cover`)
}

function tooWide(patterns: readonly PathPattern[], problem: string): Error {
  return new Error(
    `the path rule for ${patterns.map(formatPattern).join(' or ')} ${problem}. Ask the user to make it name the folders that hold those files, or to remove it, in /permissions or the settings`,
  )
}

/** Each file costs a mount. */
const MAX_SECRET_FILES = 300
const SECRET_SEARCH_MS = 5000

/** The files in the workspace that `isSecret` accepts, nearest to the top first. */
export async function findSecretFiles(
  workspace: readonly string[],
  isSecret: (file: string) => boolean,
  environment: Environment,
): Promise<string[]> {
  const found = new Set<string>()
  const globs = [...SECRET_FILE_GLOBS, ...['.git', ...DEPENDENCY_FOLDERS].map((name) => `!${name}/`)]
  const args = [...LIST_FILES, ...globs.map((glob) => `--iglob=${glob}`)]
  const deadline = performance.now() + SECRET_SEARCH_MS
  const searches = workspace.map((cwd) =>
    runRipgrep({
      args,
      cwd,
      environment,
      separator: '\0',
      deadline,
      onRecord: (name) => Boolean(found.add(path.join(cwd, name))),
    }),
  )
  await Promise.all(searches.map((search) => search.catch(loggedUnlessMissing('search for secret files'))))
  return [...found]
    .filter((file) => isSecret(file))
    .sort((one, other) => one.length - other.length)
    .slice(0, MAX_SECRET_FILES)
}
