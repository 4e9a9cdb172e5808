import { isUtf8 } from 'node:buffer'
import path from 'node:path'
import { pathsInIndex } from '../../git/index-file'
import { directoryNamedIn } from '../../git/repository'
import { countLeading } from '../../system/binary-search'
import { readRegular, tryReadTextSync, tryStatSync } from './small-files'
import { copyStamp, hasSameStamp, type NameTree, type Stamp } from './tree'

const COMMIT = /^(?:[0-9a-f]{40}|[0-9a-f]{64})$/
const REFLOG_LINE = /^([0-9a-f]+) ([0-9a-f]+) [^\t\n]*\t?(.*)$/gm

/** The state of a repository's HEAD at one moment, read from git's files without running git. */
export interface Repository {
  top: string
  /** The git directory of this worktree alone. */
  own: string
  /** The git directory that all worktrees share. */
  common: string
  reflogBytes: number
  /** Empty where there is no commit yet. */
  head: string
  /** The other side of a merge that is waiting to be committed. */
  merging: string
  /** The commits in the stash. */
  stashes: string[]
  /** Identifies the `.git` entry, and stays the same after a rename. */
  identity: string
}

export interface Repositories {
  before: readonly Repository[]
  after: readonly Repository[]
}

export interface HeadMove {
  from: string
  to: string
  /** Git is known to have made the move, and not to have only committed what was there. */
  isCertain: boolean
}

function readHead(own: string, common: string): string {
  const head = tryReadTextSync(path.join(own, 'HEAD')).trim()
  const ref = /^ref: (refs\/\S+)$/.exec(head)?.[1]
  if (!ref) return head
  const loose = tryReadTextSync(path.join(common, ref)).trim()
  if (loose) return loose
  const packed = tryReadTextSync(path.join(common, 'packed-refs'))
  const end = packed.indexOf(` ${ref}\n`)
  return end < 0 ? '' : packed.slice(packed.lastIndexOf('\n', end) + 1, end)
}

export function readRepository(top: string): Repository {
  const dotGit = path.join(top, '.git')
  const stats = tryStatSync(dotGit)
  const own = (stats?.isFile() && directoryNamedIn(tryReadTextSync(dotGit), top)) || dotGit
  const common = path.resolve(own, tryReadTextSync(path.join(own, 'commondir')).trim())
  const stashLog = tryReadTextSync(path.join(common, 'logs', 'refs', 'stash'))
  return {
    top,
    own,
    common,
    reflogBytes: tryStatSync(path.join(own, 'logs', 'HEAD'))?.size ?? 0,
    head: readHead(own, common),
    merging: tryReadTextSync(path.join(own, 'MERGE_HEAD')).split('\n', 1)[0] ?? '',
    stashes: [...stashLog.matchAll(REFLOG_LINE)].map(([, , commit = '']) => commit),
    identity: `${stats?.ino} ${stats?.birthtimeMs}`,
  }
}

export function readExcludes({ common }: Repository): string {
  return tryReadTextSync(path.join(common, 'info', 'exclude'))
}

/** `null` where the reflog does not explain how HEAD got from `before` to `after`. */
function loggedMoves(before: Repository, after: Repository): HeadMove[] | null {
  const added = tryReadTextSync(path.join(after.own, 'logs', 'HEAD'), before.reflogBytes)
  const moves: HeadMove[] = []
  let head = before.head
  for (const [, , to = '', message = ''] of added.matchAll(REFLOG_LINE)) {
    // Renaming a branch logs a step to nowhere and back.
    if (/^0+$/.test(to)) continue
    const last = moves.at(-1)
    if (!/^commit\b/.test(message)) {
      if (last?.to === head) last.to = to
      else moves.push({ from: head, to, isCertain: true })
    }
    head = to
  }
  return head === after.head ? moves : null
}

/** How git moved HEAD between two moments, other than by committing. An empty `from` is no commit at all. */
export function movesBetween(before: Repository, after: Repository): HeadMove[] {
  const moves = loggedMoves(before, after) ?? [{ from: before.head, to: after.head, isCertain: false }]
  if (after.merging !== before.merging) {
    moves.push({ from: after.head, to: after.merging || before.merging, isCertain: false })
  }
  return moves.filter(({ from, to }) => from !== to && COMMIT.test(to) && (!from || COMMIT.test(from)))
}

const MAX_INDEX_BYTES = 64 * 1024 * 1024
/** More than this is a dependency folder that has been committed, and would slow every scan. */
const MAX_FILES_IN_FOLDER = 5000
/** An index is not to be trusted: these would lead out of the folder or into a `.git`. */
const UNSAFE_NAME = /^(?:\.{0,2}|\.git)$|\\/i

export const NO_NAMES: NameTree = new Map()

interface Index {
  stamp: Stamp
  paths: string[]
  folders: Map<string, NameTree>
}

function readPaths(file: string, head: string): string[] {
  // Before the first commit, only the configuration says which hash is in use.
  for (const hashBytes of head.length === 64 ? [32] : [20, 32]) {
    try {
      return pathsInIndex(readRegular(file, MAX_INDEX_BYTES).content, hashBytes).map(([name]) => name)
    } catch {
      // The folder is then ignored as a whole.
    }
  }
  return []
}

function namesUnder(sorted: readonly string[], relative: string): NameTree {
  const folder = Buffer.from(relative.replaceAll(path.sep, '/')).toString('latin1')
  const firstFrom = (least: string): number => countLeading(sorted, (name) => name < least)
  // `0` is the character after `/`.
  const [start, end] = [firstFrom(`${folder}/`), firstFrom(`${folder}0`)]
  if (end <= start || end - start > MAX_FILES_IN_FOLDER) return NO_NAMES

  type Branch = Map<string, Branch>
  const tree: Branch = new Map()
  for (const entry of sorted.slice(start, end)) {
    const bytes = Buffer.from(entry.slice(folder.length + 1), 'latin1')
    const names = bytes.toString().split('/')
    if (!isUtf8(bytes) || names.some((name) => UNSAFE_NAME.test(name))) continue
    let branch = tree
    for (const name of names) {
      const next: Branch = branch.get(name) ?? new Map()
      branch.set(name, next)
      branch = next
    }
  }
  return tree
}

/** The files that git tracks inside ignored folders. An index is read only on demand, and once for each change. */
export class TrackedFiles {
  readonly #indexes = new Map<string, Index>()

  within(folder: string, { top, own, head }: Repository): NameTree {
    const file = path.join(own, 'index')
    const stats = tryStatSync(file)
    if (!stats) return NO_NAMES
    let index = this.#indexes.get(top)
    if (!index || !hasSameStamp(index.stamp, stats)) {
      index = { stamp: copyStamp(stats), paths: readPaths(file, head), folders: new Map() }
      this.#indexes.set(top, index)
    }
    const names = index.folders.get(folder) ?? namesUnder(index.paths, path.relative(top, folder))
    index.folders.set(folder, names)
    return names
  }
}
