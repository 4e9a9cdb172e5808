import path from 'node:path'
import { type GitCall, idOf } from '../git/comparisons'
import { GitError } from '../git/run'
import { type GitAt, recordsOf } from '../git/worktree-run'
import { checkoutStatus } from '../git/worktree-status'
import type { Environment } from '../system/shell/variables'
import { type Found, walk } from './files'

/** The submodules and nested repositories among what was found. Some tools leave an empty `.git` as a marker. */
export function repositoriesAmong(found: readonly Found[]): string[] {
  return found.flatMap(({ path: file, stats }) => {
    const folder = /^(.+)\/\.git(\/HEAD)?$/.exec(file)?.[1]
    return folder && stats?.isFile() && stats.size > 0 ? folder : []
  })
}

/** Nobody has trusted such a repository, so its own configuration must start no program. */
async function withoutOwnPrograms(git: GitAt, folder: string): Promise<Environment> {
  const records = recordsOf(await git(folder, ['config', '--list', '--name-only', '--show-scope', '-z']))
  const filters = records.filter(
    (name, index) => name.startsWith('filter.') && !['system', 'global'].includes(records[index - 1] ?? ''),
  )
  const variables: Environment = { GIT_ALLOW_PROTOCOL: 'none', GIT_CONFIG_COUNT: `${filters.length}` }
  for (const [index, name] of filters.entries()) {
    variables[`GIT_CONFIG_KEY_${index}`] = name
    variables[`GIT_CONFIG_VALUE_${index}`] = ''
  }
  return variables
}

/** Runs git in a submodule, without the network. */
export async function innerGit(git: GitAt, folder: string): Promise<GitCall> {
  const own = await withoutOwnPrograms(git, folder)
  return async (args, options) =>
    (await git(folder, args, { ...options, variables: { ...own, ...options?.variables } })).toString()
}

export async function hasCommit(git: GitCall, commit: string): Promise<boolean> {
  return (await idOf(git, `${commit}^{commit}`)) !== null
}

/** Copies a commit from the repository in another folder, and keeps it under `ref`. */
export async function fetchCommit(git: GitCall, folder: string, commit: string, ref: string): Promise<void> {
  const options = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc', '--no-write-fetch-head']
  // Older protocols give only the tips of branches.
  await git(['-c', 'protocol.version=2', 'fetch', ...options, '--', folder, `+${commit}:${ref}`], {
    variables: { GIT_ALLOW_PROTOCOL: 'file' },
  })
}

async function hasUnpushedCommits(git: GitAt, folder: string, variables: Environment): Promise<boolean> {
  const own = ['--ignore-missing', 'HEAD', 'refs/stash', '--branches', '--not', '--remotes', '--']
  return (await git(folder, ['rev-list', '--max-count=1', ...own], { variables })).length > 0
}

/** Its ignored paths, or `null` where it has unsaved work or git cannot tell. */
export async function ignoredIfSaved(git: GitAt, folder: string): Promise<string[] | null> {
  try {
    const variables = await withoutOwnPrograms(git, folder)
    const { changed, conflicted, untracked, ignored } = await checkoutStatus(git, folder, variables)
    const isClean = changed.length + conflicted.length + untracked.length === 0
    return isClean && !(await hasUnpushedCommits(git, folder, variables)) ? ignored : null
  } catch (error) {
    if (error instanceof GitError) return null
    throw error
  }
}

/** A worktree's git directory holds its submodules' commits, also of those that are no longer checked out. */
export async function unpushedModules(git: GitAt, directory: string): Promise<string[]> {
  const modules = path.join(directory, 'modules')
  const found = await walk(modules, (folder) => !/\/(objects|refs|logs)$/.test(folder))
  const paths = new Set(found.map((one) => one.path))
  const unpushed: string[] = []
  for (const name of paths) {
    if (!paths.has(`${name}/HEAD`) || !paths.has(`${name}/objects`)) continue
    const module = path.join(modules, name)
    const variables = {
      GIT_DIR: module,
      GIT_COMMON_DIR: module,
      GIT_WORK_TREE: module,
      GIT_ALLOW_PROTOCOL: 'none',
    }
    if (await hasUnpushedCommits(git, module, variables)) unpushed.push(name)
  }
  return unpushed
}
