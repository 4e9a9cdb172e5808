import { fieldsOf } from './comparisons'
import type { Git } from './run'

export const LINK_MODE = 0o120000
export const SUBMODULE_MODE = 0o160000

/** Keeps a command line well under the 32,767 characters that Windows allows. */
const FILES_PER_CALL = 100

/** A tracked path that may differ between a commit and the disk. A mode is 0 where there is no file. */
export interface TreeDifference {
  /** Relative to the folder that git runs in. */
  path: string
  from?: string
  oldMode: number
  newMode: number
  oldId: string
  /** Absent for a binary file. */
  counts?: { added: number; removed: number }
}

/**
 * It uses `diff-index` because `git diff` rewrites the index. That also reports files that were only
 * touched. Text files among them are left out here, and the caller has to check the binary ones.
 */
export async function differencesFrom(git: Git, commit: string): Promise<TreeDifference[]> {
  const options = ['--raw', '--numstat', '-z', '--no-abbrev', '--find-renames', '--relative']
  const guards = ['--no-ext-diff', '--no-textconv', '--ignore-submodules=dirty']
  const fields = (await git(['diff-index', ...options, ...guards, commit, '--', '.'])).split('\0').reverse()
  const next = (): string => fields.pop() ?? ''

  const listed = new Map<string, TreeDifference>()
  while (fields.at(-1)?.startsWith(':')) {
    const [oldMode = '', newMode = '', oldId = '', , status = ''] = next().slice(1).split(' ')
    const from = status.startsWith('R') ? next() : undefined
    const path = next()
    listed.set(path, { path, from, oldMode: parseInt(oldMode, 8), newMode: parseInt(newMode, 8), oldId })
  }

  const differences: TreeDifference[] = []
  while (fields.at(-1)) {
    const [, added = '', removed = '', named = ''] = /^(\S+)\t(\S+)\t(.*)$/s.exec(next()) ?? []
    // A rename gives both its paths in fields of their own.
    if (!named) next()
    const difference = listed.get(named || next())
    if (!difference) continue
    const counts = added === '-' ? undefined : { added: Number(added), removed: Number(removed) }
    const isSamePlace = !difference.from && difference.oldMode === difference.newMode
    if (!isSamePlace || counts?.added !== 0 || counts.removed !== 0)
      differences.push({ ...difference, counts })
  }
  return differences
}

/** Untracked files that are not ignored. Nested repositories are left out. */
export async function untrackedFiles(git: Git): Promise<string[]> {
  const output = await git(['ls-files', '-z', '--others', '--exclude-standard'])
  return fieldsOf(output).filter((path) => !path.endsWith('/'))
}

/** Ignored files and folders, without what is inside those folders. */
export async function ignoredPaths(git: Git): Promise<string[]> {
  const output = await git(['ls-files', '-z', '--others', '--ignored', '--exclude-standard', '--directory'])
  return fieldsOf(output)
}

/** The ids that these files would get if they were added, line ending conversion included. It stores nothing. */
export async function objectIds(git: Git, paths: readonly string[]): Promise<Map<string, string>> {
  const ids = new Map<string, string>()
  for (let start = 0; start < paths.length; start += FILES_PER_CALL) {
    const batch = paths.slice(start, start + FILES_PER_CALL)
    // A file may have gone meanwhile. Without an id it counts as changed until the next listing.
    const lines = (await git(['hash-object', '--', ...batch]).catch(() => '')).split('\n')
    batch.forEach((path, index) => ids.set(path, lines[index] ?? ''))
  }
  return ids
}
