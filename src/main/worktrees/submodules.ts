import { readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import { type Git, inFolder, unlessGitFails } from '../git/git'
import { hasUnpushedCommits } from '../git/log'
import { fetchCommit } from '../git/remotes'
import { resolveNames } from '../git/rev-parse'
import { readCheckoutStatus } from '../git/status'
import {
  listDeclaredSubmodules,
  openInnerRepository,
  openModuleDirectory,
  updateSubmodule,
} from '../git/submodules'
import { shownPath } from '../system/fs/paths'
import { logged } from '../system/log'
import { exists, type FoundFile, walk } from './files'
import type { Repository } from './repository'

/** A remote branch, since what it holds is safe elsewhere and must not keep a worktree from being archived. */
export const FROM_PROJECT = 'refs/remotes/coppice/project'

/** The folders of the submodules that a checkout declares and has. */
export async function listSubmoduleFolders(git: Git, top: string): Promise<string[]> {
  if (!(await exists(path.join(top, '.gitmodules')))) return []
  const folders = (await listDeclaredSubmodules(inFolder(git, top))).map((name) => path.join(top, name))
  const present = await Promise.all(folders.map(exists))
  return folders.filter((_folder, index) => present[index])
}

export async function hasEmptySubmodules(git: Git, top: string): Promise<boolean> {
  const folders = await listSubmoduleFolders(git, top)
  return (await Promise.all(folders.map((folder) => exists(path.join(folder, '.git'))))).includes(false)
}

/** A clone that was never checked out would pass for a submodule whose files have all been deleted. */
async function leaveEmpty(folder: string): Promise<void> {
  const names =
    (await readdir(folder, { withFileTypes: true }).catch(logged('read the folder of a submodule'))) ?? []
  if (names.length === 1 && names[0]?.name === '.git' && names[0].isFile())
    await rm(path.join(folder, '.git'))
}

async function initSubmodule(
  project: Repository,
  top: string,
  name: string,
  signal: AbortSignal,
): Promise<void> {
  const git = inFolder(project.git, top)
  const folder = path.join(top, name)
  try {
    await updateSubmodule({ ...git, signal }, name)
  } catch (error) {
    if (signal.aborted || !(await exists(path.join(folder, '.git')))) throw error
    // The commit may not have been pushed yet.
    try {
      const [commit = ''] = await resolveNames(git, `:0:${name}`)
      const inner = await openInnerRepository(git, folder)
      await fetchCommit(inner, path.join(project.top, name), commit, FROM_PROJECT)
    } catch {
      // The first failure is the one to report, and the runner has logged this one.
      throw error
    }
    await leaveEmpty(folder)
    await updateSubmodule({ ...git, signal }, name)
  }
}

/**
 * Without `paths`, initialises all empty submodules: an update would move the others off the commits that they are at.
 * A submodule that fails stays empty, and its error is thrown once the rest are done.
 */
export async function initSubmodules(
  repository: Repository,
  top: string,
  signal: AbortSignal,
  paths?: string[],
): Promise<void> {
  const errors: unknown[] = []
  const folders =
    paths?.map((name) => path.join(top, name)) ?? (await listSubmoduleFolders(repository.git, top))
  for (const folder of folders) {
    if (await exists(path.join(folder, '.git'))) continue
    await initSubmodule(repository, top, shownPath(top, folder), signal).catch((error: unknown) => {
      errors.push(error)
      return leaveEmpty(folder)
    })
  }
  if (errors.length > 0) throw errors[0]
}

/** The submodules and nested repositories among what was found. Some tools leave an empty `.git` as a marker. */
export function selectRepositories(found: readonly FoundFile[]): string[] {
  return found.flatMap(({ path: file, stats }) => {
    const folder = /^(.+)\/\.git(\/HEAD)?$/.exec(file)?.[1]
    return folder && stats?.isFile() && stats.size > 0 ? folder : []
  })
}

/** An inner repository's ignored paths, or `null` where it has unsaved work or git cannot tell. */
export async function listIgnoredIfSaved(git: Git, folder: string): Promise<string[] | null> {
  const inspect = async (inner: Git): Promise<string[] | null> => {
    const { changed, conflicted, untracked, ignored } = await readCheckoutStatus(inner)
    const hasChanges = changed.length + conflicted.length + untracked.length > 0
    return hasChanges || (await hasUnpushedCommits(inner)) ? null : ignored
  }
  return unlessGitFails(openInnerRepository(git, folder).then(inspect))
}

/** A worktree's git directory holds its submodules' commits, also of those that are no longer checked out. */
export async function listUnpushedModules(git: Git, directory: string): Promise<string[]> {
  const modules = path.join(directory, 'modules')
  const found = await walk(modules, (folder) => !/\/(objects|refs|logs)$/.test(folder))
  const paths = new Set(found.map((one) => one.path))
  const unpushed: string[] = []
  for (const name of paths) {
    if (!paths.has(`${name}/HEAD`) || !paths.has(`${name}/objects`)) continue
    if (await hasUnpushedCommits(openModuleDirectory(git, path.join(modules, name)))) unpushed.push(name)
  }
  return unpushed
}
