import type { MergedFile } from '#contract/merging'
import { type Git, withEmptyIndex, withVariables } from './git'
import { findHeadCommit } from './log'
import { SUBMODULE_MODE } from './ls-files'
import { hashEmptyTree } from './objects'
import { readRecords, readText, runGit, withSettings } from './runner'
import { writeTree } from './staging'

const STATUS: Record<string, MergedFile['status']> = { A: 'added', D: 'deleted', R: 'renamed' }
const NO_PROGRAMS = ['--no-ext-diff', '--no-textconv']
const WITH_COUNTS = ['-z', '--raw', '--numstat', '--no-abbrev', '--find-renames', ...NO_PROGRAMS]
/** Paths from the top of the repository. */
const ONLY_NAMES = ['-z', '--name-only', '--no-renames', '--no-relative']

/** A path that differs. A mode is 0 where there is no file. */
export interface TreeDifference {
  path: string
  from?: string
  status: MergedFile['status']
  oldMode: number
  newMode: number
  oldId: string
  /** Absent for a binary file. */
  counts?: { added: number; removed: number }
}

/** The raw records come first. The counts follow, and git leaves out those of a file that was only touched. */
async function readDifferences(git: Git, args: readonly string[]): Promise<TreeDifference[]> {
  const fields = (await readRecords(git, args)).reverse()
  const next = (): string => fields.pop() ?? ''

  const listed = new Map<string, TreeDifference>()
  while (fields.at(-1)?.startsWith(':')) {
    const [before = '', after = '', oldId = '', , letters = ''] = next().slice(1).split(' ')
    const [oldMode, newMode] = [parseInt(before, 8), parseInt(after, 8)]
    const status = STATUS[letters.charAt(0)] ?? 'modified'
    const from = status === 'renamed' ? next() : undefined
    const path = next()
    listed.set(path, { path, from, status, oldMode, newMode, oldId })
  }

  const differences: TreeDifference[] = []
  while (fields.length > 0) {
    const [, added = '', removed = '', named = ''] = /^(\S+)\t(\S+)\t(.*)$/s.exec(next()) ?? []
    // A rename gives both its paths in fields of their own.
    if (!named) next()
    const difference = listed.get(named || next())
    const counts = added === '-' ? undefined : { added: Number(added), removed: Number(removed) }
    if (difference) differences.push({ ...difference, counts })
  }
  return differences
}

/**
 * The tracked paths that may differ between a commit and the disk, relative to git's folder. `git diff` would
 * rewrite the index, so this uses `diff-index`, which also reports files that were only touched. Text files
 * among them are left out here, and the caller has to check the binary ones.
 */
export async function diffWithDisk(git: Git, commit: string): Promise<TreeDifference[]> {
  const options = [...WITH_COUNTS, '--relative', '--ignore-submodules=dirty']
  return (await readDifferences(git, ['diff-index', ...options, commit, '--', '.'])).filter(
    ({ from, oldMode, newMode, counts }) =>
      from !== undefined || oldMode !== newMode || counts?.added !== 0 || counts.removed !== 0,
  )
}

/** The deleted files that one of the untracked files is similar to, as renames. Paths are relative to git's folder. */
export function findMoves(
  git: Git,
  commit: string,
  deleted: string[],
  untracked: string[],
): Promise<TreeDifference[]> {
  return withEmptyIndex(withVariables(git, { GIT_LITERAL_PATHSPECS: '1' }), async (own) => {
    await runGit(own, ['add', '--intent-to-add', '--', ...untracked])
    const options = [...WITH_COUNTS, '--relative', '--diff-filter=R']
    return readDifferences(own, ['diff-index', ...options, commit, '--', ...deleted, ...untracked])
  })
}

export interface FileChange extends MergedFile {
  isSubmodule: boolean
}

/** The files that differ between two trees or commits. */
export async function diffTrees(git: Git, before: string, after: string): Promise<FileChange[]> {
  const differences = await readDifferences(git, ['diff-tree', '-r', ...WITH_COUNTS, before, after])
  return differences.map(({ path, status, from, newMode, counts = { added: 0, removed: 0 } }) => {
    return { path, status, from, ...counts, isSubmodule: newMode.toString(8) === SUBMODULE_MODE }
  })
}

/** The difference between two trees, for a reader. Git runs at the top. */
export function readPatch(
  git: Git,
  before: string,
  after: string,
  without: readonly string[],
): Promise<string> {
  const trees = [before, after, '--', ...without.map((file) => `:(exclude,literal)${file}`)]
  const options = ['-r', '--patch-with-stat', '--find-renames', '--no-color', ...NO_PROGRAMS]
  return readText(git, [...withSettings('core.quotePath=false'), 'diff-tree', ...options, ...trees])
}

/** Both paths of a rename are listed. */
export function listPaths(changes: readonly MergedFile[]): string[] {
  return changes.flatMap(({ path, from }) => (from ? [path, from] : path))
}

/** The paths that differ between two trees or commits, without submodules. */
export function listDifferingFiles(git: Git, before: string, after: string): Promise<string[]> {
  return readRecords(git, ['diff-tree', '-r', ...ONLY_NAMES, '--ignore-submodules', before, after])
}

/** The files that differ between two commits, relative to git's folder. */
export function listChangedBetween(git: Git, before: string, after: string): Promise<string[]> {
  const options = ['-r', '-z', '--name-only', '--no-renames', '--relative']
  return readRecords(git, ['diff-tree', ...options, before, after])
}

export async function listStagedFiles(git: Git): Promise<string[]> {
  const head = (await findHeadCommit(git)) ?? (await hashEmptyTree(git))
  return readRecords(git, ['diff-index', '--cached', ...ONLY_NAMES, head, '--'])
}

export function listFilesInLastCommit(git: Git): Promise<string[]> {
  return readRecords(git, ['diff-tree', '-r', '--root', '--no-commit-id', ...ONLY_NAMES, 'HEAD', '--'])
}

/** Applies the staged and the unstaged changes of one checkout to another, which may be at another commit. */
export async function applyUncommitted(source: Git, target: Git): Promise<void> {
  const patch = ['--patch', '--binary', '--full-index', ...NO_PROGRAMS, '--ignore-submodules']
  const apply = async (diff: string[]): Promise<void> => {
    const input = (await runGit(source, diff)).output
    if (input.length > 0) await runGit(target, ['apply', '--3way', '--whitespace=nowarn'], { input })
  }
  await apply(['diff-index', '--cached', '--ita-invisible-in-index', ...patch, 'HEAD', '--'])
  const staged = await writeTree(target)
  await apply(['diff-files', ...patch])
  // A three-way apply stages all that it does.
  await runGit(target, ['read-tree', '--reset', staged])
}
