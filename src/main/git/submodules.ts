import type { Environment } from '../system/shell/variables'
import { type Git, unattendedGit, unlessGitFails, withVariables } from './git'
import { readRecords, runGit } from './runner'

/** The paths that `.gitmodules` declares. A file with conflict markers in it declares none. */
export async function listDeclaredSubmodules(git: Git): Promise<string[]> {
  const query = ['config', '--file', '.gitmodules', '-z', '--get-regexp', String.raw`^submodule\..*\.path$`]
  const records = (await unlessGitFails(readRecords(git, query))) ?? []
  return records.map((record) => record.slice(record.indexOf('\n') + 1))
}

/** Clones a submodule where needed, and checks out the commit that the index names. */
export async function updateSubmodule(git: Git, name: string): Promise<void> {
  await runGit(git, ['submodule', 'update', '--init', '--recursive', '--checkout', '--', `:(literal)${name}`])
}

/**
 * Git for a submodule or a nested repository. Nobody has trusted such a repository, so this git runs none
 * of its filters and does not use the network.
 */
export async function openInnerRepository({ environment }: Git, folder: string): Promise<Git> {
  const git = unattendedGit(folder, environment)
  const records = await readRecords(git, ['config', '--list', '--name-only', '--show-scope', '-z'])
  const filters = records.filter(
    (name, index) => name.startsWith('filter.') && !['system', 'global'].includes(records[index - 1] ?? ''),
  )
  const variables: Environment = { GIT_ALLOW_PROTOCOL: 'none', GIT_CONFIG_COUNT: `${filters.length}` }
  for (const [index, name] of filters.entries()) {
    variables[`GIT_CONFIG_KEY_${index}`] = name
    variables[`GIT_CONFIG_VALUE_${index}`] = ''
  }
  return withVariables(git, variables)
}

/** Git for the git directory of a submodule, which need not be checked out. */
export function openModuleDirectory(git: Git, folder: string): Git {
  const places = { GIT_DIR: folder, GIT_COMMON_DIR: folder, GIT_WORK_TREE: folder }
  return withVariables({ ...git, folder }, { ...places, GIT_ALLOW_PROTOCOL: 'none' })
}
