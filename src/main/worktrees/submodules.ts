import { readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import { type GitAt, lineOf, recordsOf } from '../git/worktree-run'
import { shownPath } from '../system/fs/paths'
import { exists } from './files'
import { fetchCommit, innerGit } from './inner-repositories'
import type { Repository } from './repository'

/** A remote branch, since what it holds is safe elsewhere and must not keep a worktree from being archived. */
export const FROM_PROJECT = 'refs/remotes/coppice/project'

/** The folders of the submodules that a checkout declares and has. */
export async function submoduleFolders(git: GitAt, top: string): Promise<string[]> {
  if (!(await exists(path.join(top, '.gitmodules')))) return []
  const query = ['config', '--file', '.gitmodules', '-z', '--get-regexp', String.raw`^submodule\..*\.path$`]
  // A file with conflict markers in it declares nothing.
  const records = await git(top, query).then(recordsOf, () => [])
  const folders = records.map((record) => path.join(top, record.slice(record.indexOf('\n') + 1)))
  const present = await Promise.all(folders.map(exists))
  return folders.filter((_folder, index) => present[index])
}

export async function hasEmptySubmodules(git: GitAt, top: string): Promise<boolean> {
  const folders = await submoduleFolders(git, top)
  return (await Promise.all(folders.map((folder) => exists(path.join(folder, '.git'))))).includes(false)
}

/** A clone that was never checked out would pass for a submodule whose files have all been deleted. */
async function leaveEmpty(folder: string): Promise<void> {
  const names = await readdir(folder, { withFileTypes: true }).catch(() => [])
  if (names.length === 1 && names[0]?.name === '.git' && names[0].isFile())
    await rm(path.join(folder, '.git'))
}

async function initSubmodule(
  project: Repository,
  top: string,
  name: string,
  signal: AbortSignal,
): Promise<void> {
  const { git } = project
  const folder = path.join(top, name)
  const update = ['submodule', 'update', '--init', '--recursive', '--checkout', '--', `:(literal)${name}`]
  try {
    await git(top, update, { signal })
  } catch (error) {
    if (signal.aborted || !(await exists(path.join(folder, '.git')))) throw error
    // The commit may not have been pushed yet.
    try {
      const commit = lineOf(await git(top, ['rev-parse', `:0:${name}`]))
      await fetchCommit(await innerGit(git, folder), path.join(project.top, name), commit, FROM_PROJECT)
    } catch {
      throw error
    }
    await leaveEmpty(folder)
    await git(top, update, { signal })
  }
}

/**
 * Without `paths`, all that are empty: an update would move the others off the commits that they are at.
 * One that fails stays empty, and its error is thrown once the rest are done.
 */
export async function initSubmodules(
  repository: Repository,
  top: string,
  signal: AbortSignal,
  paths?: string[],
): Promise<void> {
  const errors: unknown[] = []
  const folders = paths?.map((name) => path.join(top, name)) ?? (await submoduleFolders(repository.git, top))
  for (const folder of folders) {
    if (await exists(path.join(folder, '.git'))) continue
    await initSubmodule(repository, top, shownPath(top, folder), signal).catch((error: unknown) => {
      errors.push(error)
      return leaveEmpty(folder)
    })
  }
  if (errors.length > 0) throw errors[0]
}
