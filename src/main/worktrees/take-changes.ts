import { lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { applyUncommitted } from '../git/diff'
import { type Git, GitError, inFolder, unlessGitFails } from '../git/git'
import { listDiskVersions, listStagedVersions, markIntended, stageEntries } from '../git/staging'
import type { CheckoutStatus } from '../git/status'
import { unlessMissing } from '../system/errors'
import { loggedUnlessMissing } from '../system/log'
import { clearPaths, type FileEntry, isBlocked, readEntry, writeFileSet } from './file-set'
import { exists, GARBLED } from './files'

interface Transfer {
  /** Runs at `from`. */
  git: Git
  /** The tops of the two checkouts. The first is only read. */
  from: string
  to: string
  status: CheckoutStatus
}

function cannotTake(cause: string): CommandError {
  return new CommandError(
    'git-failed',
    `The uncommitted changes cannot be taken along. Start without them.\n${cause}`,
  )
}

async function haveSameContent(one: string, other: string): Promise<boolean> {
  const [first, second] = await Promise.all(
    [one, other].map((file) => readFile(file).catch(loggedUnlessMissing('compare a file to take along'))),
  )
  return !!first && !!second && first.equals(second)
}

async function copyPaths({ from, to }: Transfer, files: readonly string[]): Promise<void> {
  const entries: FileEntry[] = []
  for (const file of new Set(files)) {
    const source = path.join(from, file)
    const stats = (await isBlocked(from, file)) ? null : await unlessMissing(lstat(source))
    if (!stats && file.includes(GARBLED)) throw cannotTake(`The name of ${file} is not UTF-8.`)
    if (!stats) continue
    if (await isBlocked(to, file))
      throw cannotTake(`The starting point has a file in place of the folder of ${file}.`)
    const target = path.join(to, file)
    if (stats.isDirectory() || !(await exists(target))) entries.push(await readEntry(file, source, stats))
    else if (!(await haveSameContent(source, target)))
      throw cannotTake(`The starting point has another ${file}.`)
  }
  await writeFileSet(to, entries)
}

async function readVersions(git: Git, files: string[]): Promise<Record<string, string[]>> {
  const [onDisk, staged] = [await listDiskVersions(git, files), await listStagedVersions(git)]
  return Object.fromEntries(files.map((file) => [file, [onDisk.get(file) ?? '', staged.get(file) ?? '']]))
}

/**
 * Copies the staged, unstaged and untracked changes into a new checkout, and gives the versions that it took.
 * Nested repositories stay behind.
 */
export async function takeChanges(
  transfer: Transfer,
  isSameCommit: boolean,
): Promise<Record<string, string[]>> {
  const { git, to, status } = transfer
  const target = inFolder(git, to)
  if (status.conflicted.length > 0) throw cannotTake(`${status.conflicted[0]} has an unresolved conflict.`)
  const untracked = status.untracked.filter((file) => !file.endsWith('/'))
  // Read first, so that an edit made during the copying never counts as taken.
  const taken = (await unlessGitFails(readVersions(git, [...status.changed, ...untracked]))) ?? {}
  if (isSameCommit) {
    await clearPaths(to, status.changed)
    await copyPaths(transfer, [...status.changed, ...untracked])
    await stageEntries(target, status.staged)
  } else {
    await applyUncommitted(git, target).catch((error: unknown) => {
      throw error instanceof GitError ? cannotTake(error.message) : error
    })
    await copyPaths(transfer, untracked)
  }
  await markIntended(target, status.intended)
  return taken
}
