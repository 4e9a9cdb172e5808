import path from 'node:path'
import { type GitAt, recordsOf } from '../git/worktree-run'
import { exists } from './files'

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

/** Without `paths`, all that are empty: an update would move the others off the commits that they are at. */
export async function initSubmodules(
  git: GitAt,
  top: string,
  signal: AbortSignal,
  paths?: string[],
): Promise<void> {
  const empty: string[] = []
  for (const folder of paths?.map((name) => path.join(top, name)) ?? (await submoduleFolders(git, top))) {
    if (!(await exists(path.join(folder, '.git')))) empty.push(`:(literal)${path.relative(top, folder)}`)
  }
  if (empty.length === 0) return
  await git(top, ['submodule', 'update', '--init', '--recursive', '--checkout', '--', ...empty], { signal })
}
