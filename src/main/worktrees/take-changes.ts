import { lstat, mkdir, readFile } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { GitError } from '../git/run'
import { type GitAt, lineOf } from '../git/worktree-run'
import { type CheckoutStatus, markIntended, stage } from '../git/worktree-status'
import { unlessMissing } from '../system/errors'
import { clearPaths, copyExactly, exists, GARBLED, isBlocked, placeFor } from './files'
import { stagedVersions, versionsOnDisk } from './versions'

const PATCH = ['--patch', '--binary', '--full-index', '--no-ext-diff', '--no-textconv', '--ignore-submodules']

export interface Taking {
  git: GitAt
  /** The tops of the two checkouts. The first is only read. */
  from: string
  to: string
  status: CheckoutStatus
}

function notTaken(cause: string): CommandError {
  return new CommandError(
    'git-failed',
    `The uncommitted changes cannot be taken along. Start without them.\n${cause}`,
  )
}

async function holdSame(one: string, other: string): Promise<boolean> {
  const [first, second] = await Promise.all([one, other].map((file) => readFile(file).catch(() => null)))
  return !!first && !!second && first.equals(second)
}

async function copyPaths({ from, to }: Taking, files: readonly string[]): Promise<void> {
  for (const file of new Set(files)) {
    const source = path.join(from, file)
    const stats = (await isBlocked(from, file)) ? null : await unlessMissing(lstat(source))
    if (!stats && file.includes(GARBLED)) throw notTaken(`The name of ${file} is not UTF-8.`)
    if (!stats) continue
    if (await isBlocked(to, file))
      throw notTaken(`The starting point has a file in place of the folder of ${file}.`)
    const target = await placeFor(to, file)
    if (stats.isDirectory()) await mkdir(target, { recursive: true })
    else if (!(await exists(target))) await copyExactly(source, target, stats)
    else if (!(await holdSame(source, target))) throw notTaken(`The starting point has another ${file}.`)
  }
}

async function applyThreeWay({ git, from, to }: Taking): Promise<void> {
  const apply = async (diff: string[]): Promise<void> => {
    const input = await git(from, diff)
    if (input.length > 0) await git(to, ['apply', '--3way', '--whitespace=nowarn'], { input })
  }
  try {
    await apply(['diff-index', '--cached', '--ita-invisible-in-index', ...PATCH, 'HEAD', '--'])
    const staged = lineOf(await git(to, ['write-tree']))
    await apply(['diff-files', ...PATCH])
    // A three-way apply stages all that it does.
    await git(to, ['read-tree', '--reset', staged])
  } catch (error) {
    throw error instanceof GitError ? notTaken(error.message) : error
  }
}

async function versionsOf({ git, from }: Taking, files: string[]): Promise<Record<string, string[]>> {
  const [onDisk, staged] = [await versionsOnDisk(git, from, files), await stagedVersions(git, from)]
  return Object.fromEntries(files.map((file) => [file, [onDisk.get(file) ?? '', staged.get(file) ?? '']]))
}

/**
 * Copies the staged, unstaged and untracked changes into a new checkout, and gives the versions that it took.
 * Nested repositories stay behind.
 */
export async function takeChanges(taking: Taking, isSameCommit: boolean): Promise<Record<string, string[]>> {
  const { git, to, status } = taking
  if (status.conflicted.length > 0) throw notTaken(`${status.conflicted[0]} has an unresolved conflict.`)
  const untracked = status.untracked.filter((file) => !file.endsWith('/'))
  // Read first, so that an edit made during the copying never counts as taken.
  const taken = await versionsOf(taking, [...status.changed, ...untracked]).catch(() => ({}))
  if (isSameCommit) {
    await clearPaths(to, status.changed)
    await copyPaths(taking, [...status.changed, ...untracked])
    await stage(git, to, status.staged)
  } else {
    await applyThreeWay(taking)
    await copyPaths(taking, untracked)
  }
  await markIntended(git, to, status.intended)
  return taken
}
