import path from 'node:path'
import type { PathPattern } from '../../../system/fs/path-patterns'
import { isInside } from '../../../system/fs/paths'
import { isSecretFile, SECRET_FILE_GLOBS } from '../../../system/secrets/secret-files'
import type { HiddenFromGit } from '../protocol'
import type { RealGit } from './programs'

/** How far back to look for files that are no longer tracked. A rule's own pattern holds in all of the history. */
const RECENT_COMMITS = 1000
const CHANGE = /:\d+ \d+ (\w+) (\w+) ([A-Z]\d*)\0([^\0]*)\0(?:(?<=R\d+\0[^\0]*\0)([^\0]*)\0)?/g
const RAW = ['-r', '-z', '--raw', '--no-abbrev']

/** The files of one repository that git must not print. */
interface HiddenFiles {
  /** Paths from the top, now or in the history. */
  names: Set<string>
  /** The ids of their versions. */
  blobs: Set<string>
  /** Pathspecs that leave them out. Empty where there is nothing to hide. */
  exclusions: string[]
}

interface Change {
  ids: string[]
  status: string
  name: string
  newName: string | undefined
}

interface Search {
  /** The commits and trees that the command names. */
  revisions: string[]
  /** How much of the history the command can reach. */
  history: 'none' | 'recent' | 'all'
  untracked: boolean
}

const literal = (name: string): string => name.replace(/[\\*?[]/g, '\\$&')

/** A rule's pattern as globs from the top of the repository. */
function globsFrom(top: string, { base, pattern }: PathPattern): string[] {
  const names = pattern.split('/').filter(Boolean)
  if (names.length > 0 && !pattern.replace(/\/$/, '').includes('/')) names.unshift('**')
  if (isInside(top, base)) names.unshift(...path.relative(top, base).split('/').filter(Boolean).map(literal))
  else if (!isInside(base, top)) return []
  else {
    for (const folder of path.relative(base, top).split('/')) {
      const [name] = names
      if (name === undefined || name === '**') break
      if (!path.matchesGlob(folder.toLowerCase(), name.toLowerCase())) return []
      names.shift()
    }
  }
  const glob = names.join('/') || '**'
  return [glob, `${glob}/**`]
}

function parseChanges(raw: string): Change[] {
  return [...raw.matchAll(CHANGE)].map(([, before = '', after = '', status = '', name = '', newName]) => ({
    ids: [before, after],
    status,
    name,
    newName,
  }))
}

class Scanner {
  /** The commits that may have renamed a file that was found. */
  readonly touched = new Set<string>()

  constructor(
    private readonly git: RealGit,
    private readonly search: Search,
  ) {}

  async tracked(pathspecs: string[]): Promise<Change[]> {
    const list = (...options: string[]): Promise<string> =>
      this.git.query(['ls-files', '-z', '--full-name', ...options, '--', ...pathspecs])
    const [staged, others] = await Promise.all([
      list('--stage'),
      this.search.untracked ? list('--others') : '',
    ])
    return `${staged}${others}`.split('\0').flatMap((line) => {
      const [, id, name = ''] = /^(?:\d+ (\w+) \d\t)?(.*)$/s.exec(line) ?? []
      return name ? { ids: id ? [id] : [], status: '', name, newName: undefined } : []
    })
  }

  async stored(pathspecs: string[], commits: string, emptyTree: string): Promise<Change[]> {
    const diff = (args: string[], input?: string): Promise<string> =>
      this.git.query(['diff-tree', ...RAW, '--no-renames', ...args, '--', ...pathspecs], input)
    const [history, ...trees] = await Promise.all([
      commits && diff(['--stdin', '-m', '--root'], `${commits}\n`),
      ...this.search.revisions.map((revision) => diff([emptyTree, revision])),
    ])
    for (const record of history.split(/(?<=^|\0)(?=[\da-f]{40,64}\0:)/))
      if (/ [AD]\0/.test(record)) this.touched.add(record.slice(0, record.indexOf('\0')))
    return parseChanges([history, ...trees].join(''))
  }

  /** The other names of these files: every earlier one, and a later one that got the same content. */
  async renamed(names: ReadonlySet<string>): Promise<string[]> {
    const commits = [...this.touched].map((id) => `${id}\n`).join('')
    this.touched.clear()
    const options = [...RAW.slice(1), '-M', '--diff-filter=R']
    const raw = await Promise.all([
      commits && this.git.query(['diff-tree', '-r', ...options, '--stdin'], commits),
      this.git.read('diff-index', ...options, '--cached', 'HEAD'),
    ])
    return parseChanges(raw.join('')).flatMap(({ name, newName = name, status }) => {
      if (names.has(newName)) return names.has(name) ? [] : name
      return names.has(name) && status === 'R100' ? newName : []
    })
  }
}

/** Finds the hidden files among those that the repository tracks or has tracked. */
export async function findHiddenFiles(
  git: RealGit,
  top: string,
  { denied, secrets }: HiddenFromGit,
  search: Search,
): Promise<HiddenFiles> {
  const pathspecs = (patterns: PathPattern[], magic = ''): string[] =>
    patterns.flatMap((pattern) => globsFrom(top, pattern)).map((glob) => `:(${magic}top,glob,icase)${glob}`)
  const scanner = new Scanner(git, search)
  const ruleSpecs = pathspecs(denied)
  const secretSpecs = secrets
    ? [
        ...SECRET_FILE_GLOBS.map((glob) => `:(top,glob,icase)**/${glob}`),
        ...pathspecs(secrets.opened, 'exclude,'),
      ]
    : []
  const tracked = ruleSpecs.length > 0 ? await scanner.tracked(ruleSpecs) : []
  const isWhole = search.history === 'all' || tracked.length > 0
  const limit = isWhole ? [] : [`--max-count=${RECENT_COMMITS}`]
  const [commits, emptyTree] = await Promise.all([
    search.history === 'none' ? '' : git.read('rev-list', '--all', '--reflog', ...limit),
    git.query(['hash-object', '-t', 'tree', '--stdin']),
  ])

  const found: HiddenFiles = { names: new Set(), blobs: new Set(), exclusions: [] }
  const note = (changes: Change[]): void => {
    for (const { name, ids } of changes) {
      found.names.add(name)
      for (const id of ids) found.blobs.add(id)
    }
  }
  const exact = (name: string, magic = ''): string => `:(${magic}top,literal)${name}`
  if (ruleSpecs.length > 0) note([...tracked, ...(await scanner.stored(ruleSpecs, commits, emptyTree))])
  const matched = new Set(found.names)
  while (found.names.size > 0) {
    const names = await scanner.renamed(found.names)
    if (names.length === 0) break
    for (const name of names) found.names.add(name)
    const renamed = names.map((name) => exact(name))
    note(await scanner.stored(renamed, commits, emptyTree))
  }
  if (secrets) {
    const changes = await Promise.all([
      scanner.tracked(secretSpecs),
      scanner.stored(secretSpecs, commits, emptyTree),
    ])
    note(changes.flat().filter(({ name }) => isSecretFile(name)))
  }

  const mayHoldMore = !isWhole && ruleSpecs.length > 0 && commits.split('\n').length === RECENT_COMMITS
  if (found.names.size === 0 && !mayHoldMore) return found
  const others = [...found.names].filter((name) => !matched.has(name)).map((name) => exact(name, 'exclude,'))
  return { ...found, exclusions: [...pathspecs(denied, 'exclude,'), ...others] }
}
