import type { Environment } from '../system/shell/variables'
import { asRecords, type GitAt, recordsOf } from './worktree-run'

export const SUBMODULE_MODE = '160000'
export const ABSENT_MODE = '000000'

export interface IndexEntry {
  path: string
  /** `ABSENT_MODE` for a staged deletion. */
  mode: string
  id: string
}

/** How the index differs from HEAD. */
export interface Staging {
  staged: IndexEntry[]
  /** Added with `--intent-to-add`. */
  intended: string[]
}

/** Paths are relative to the top, with `/`. */
export interface CheckoutStatus extends Staging {
  /** Tracked paths with a staged or an unstaged change. */
  changed: string[]
  conflicted: string[]
  /** Submodules that are at another commit than the index names. */
  movedSubmodules: string[]
  /** A nested repository is one path that ends in `/`. */
  untracked: string[]
  /** So is an ignored folder, which git does not enter. */
  ignored: string[]
}

export async function checkoutStatus(
  git: GitAt,
  top: string,
  variables?: Environment,
): Promise<CheckoutStatus> {
  const flags = ['--no-renames', '--untracked-files=all', '--ignored=matching', '--ignore-submodules=dirty']
  const status: CheckoutStatus = {
    staged: [],
    intended: [],
    changed: [],
    conflicted: [],
    movedSubmodules: [],
    untracked: [],
    ignored: [],
  }
  for (const record of recordsOf(
    await git(top, ['status', '--porcelain=v2', '-z', ...flags], { variables }),
  )) {
    const fields = record.split(' ')
    const [kind, letters = '', submodule = '', , mode = '', , , id = ''] = fields
    if (kind === '?') status.untracked.push(record.slice(2))
    if (kind === '!') status.ignored.push(record.slice(2))
    if (kind === 'u') status.conflicted.push(fields.slice(10).join(' '))
    if (kind !== '1') continue
    const path = fields.slice(8).join(' ')
    status.changed.push(path)
    // A staged deletion has a mode where the path was then added with `--intent-to-add`.
    if (letters.startsWith('D')) status.staged.push({ path, mode: ABSENT_MODE, id })
    else if (!letters.startsWith('.')) status.staged.push({ path, mode, id })
    if (letters.endsWith('A')) status.intended.push(path)
    if (submodule.startsWith('SC')) status.movedSubmodules.push(path)
  }
  return status
}

export interface TrackedPath {
  path: string
  isSubmodule: boolean
  isExecutable: boolean
  /** Either mark hides a file's changes from `git status`. */
  isAssumedUnchanged: boolean
  isSkipped: boolean
}

export async function trackedPaths(git: GitAt, top: string): Promise<TrackedPath[]> {
  return recordsOf(await git(top, ['ls-files', '-z', '--stage', '-v'])).map((record) => {
    const [tag = '', mode] = record.split(' ', 2)
    return {
      path: record.slice(record.indexOf('\t') + 1),
      isSubmodule: mode === SUBMODULE_MODE,
      isExecutable: mode === '100755',
      isAssumedUnchanged: tag !== tag.toUpperCase(),
      isSkipped: tag.toUpperCase() === 'S',
    }
  })
}

/** A clean filter can hide content from git, as one that strips a notebook's output does. LFS hides none. */
export async function filteredPaths(git: GitAt, top: string): Promise<string[]> {
  const others = [':(exclude,attr:!filter)', ':(exclude,attr:filter=lfs)']
  return recordsOf(await git(top, ['ls-files', '-z', '--', '.', ...others]))
}

/** Deletions go first, so that a file can take a folder's place. */
export async function stage(git: GitAt, top: string, staged: readonly IndexEntry[]): Promise<void> {
  if (staged.length === 0) return
  const lines = staged.map(({ mode, id, path }) => `${mode} ${id}\t${path}`).toSorted()
  await git(top, ['update-index', '-z', '--index-info'], { input: asRecords(lines) })
}

/** Git takes a file of another size than it checked out as changed, without reading it. This makes it read. */
export async function forgetSizes(git: GitAt, top: string, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  const wanted = new Set(paths)
  const entries = recordsOf(await git(top, ['ls-files', '-z', '--stage']))
  const input = asRecords(entries.filter((entry) => wanted.has(entry.slice(entry.indexOf('\t') + 1))))
  await git(top, ['update-index', '-z', '--index-info'], { input })
}

/** The files must be there. */
export async function markIntended(git: GitAt, top: string, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  const add = ['add', '--intent-to-add', '--force', '--pathspec-from-file=-', '--pathspec-file-nul']
  await git(top, ['--literal-pathspecs', ...add], { input: asRecords(paths) })
}
