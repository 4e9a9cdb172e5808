// A repository that a container shares with the machine around it. Neither side sees the other's worktree folders,
// so git takes them for deleted. Only a lock keeps `git gc` and `git worktree prune` from removing their data.
import { lstat, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorCode, unlessMissing } from '../system/errors'
import { logError } from '../system/log'
import { findOwnContainer } from '../system/process/container'
import { findGitDirectory, readPointer } from './head'
import { repositoryTop } from './repository'
import { linkedDirectory, worktreeDirectories } from './worktree-link'

/** Git shows this text when it refuses to remove the worktree. It has no character that git would quote. */
export const SHARING_LOCK = 'Coppice protects it from git worktree prune, as a container uses this repository'

const MARK_FILE = 'coppice-shared'
const MARK_TEXT = 'A container uses this repository. Coppice locks its worktrees while this file exists.\n'

/** Never replaces a file, and never writes through a link. */
async function createFile(file: string, text: string): Promise<void> {
  await writeFile(file, text, { flag: 'wx' }).catch((error: unknown) => {
    if (!['EEXIST', 'ENOENT', 'ENOTDIR'].includes(errorCode(error) ?? '')) logError('lock a worktree', error)
  })
}

/** The git directory that all worktrees of the folder's repository share. It runs no git. */
export async function findCommonDirectory(folder: string): Promise<string | null> {
  const directory = await findGitDirectory(folder)
  return directory && path.resolve(directory, await readPointer(path.join(directory, 'commondir')))
}

export async function isShared(common: string): Promise<boolean> {
  return !!findOwnContainer() || !!(await unlessMissing(lstat(path.join(common, MARK_FILE))))
}

async function markAndLock(common: string): Promise<void> {
  if (!(await readPointer(path.join(common, 'HEAD')))) return
  await createFile(path.join(common, MARK_FILE), MARK_TEXT)
  for (const directory of await worktreeDirectories(common))
    await createFile(path.join(directory, 'locked'), SHARING_LOCK)
}

/** Locks every worktree of a shared repository. The user's own locks stay as they are. */
export async function lockIfShared(common: string): Promise<void> {
  if (await isShared(common)) await markAndLock(common)
}

/** Records that a container uses the folder's repository, if it has one, and locks its worktrees. */
export async function shareRepository(folder: string): Promise<void> {
  try {
    const common = await findCommonDirectory(folder)
    if (common) await markAndLock(common)
  } catch (error) {
    logError('lock the worktrees of a repository', error)
  }
}

export interface WorktreeLink {
  top: string
  /** The shared git directory, by the path that the worktree's `.git` file leads to. */
  common: string
  /** As `git worktree add --relative-paths` makes it. */
  isRelative: boolean
}

/** What a container needs beside a linked worktree for git to work there. `null` for any other folder. */
export async function findWorktreeLink(folder: string): Promise<WorktreeLink | null> {
  const top = await repositoryTop(folder)
  if (!top || !(await linkedDirectory(top))) return null
  const named = (await readPointer(path.join(top, '.git'))).replace('gitdir: ', '')
  const common = path.resolve(top, named, '../..')
  const isRepository = await readPointer(path.join(common, 'HEAD'))
  return isRepository ? { top, common, isRelative: !path.isAbsolute(named) } : null
}
