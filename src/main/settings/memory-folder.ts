import path from 'node:path'
import { repositoryTop } from '../git/repository'
import { mainCheckoutOf } from '../git/worktree-link'
import { isInside } from '../system/fs/paths'
import { dashedName, type StoragePaths } from '../system/storage/paths'
import { realPath } from '../system/fs/real-path'

export interface MemoryFolders {
  /** A real path, whether or not it exists yet. */
  folder: string
  /** Where CSC and Claude Code keep this project's memory. These are only read. */
  inherited: string[]
}

/** What a repository's worktrees and subfolders have in common. */
export async function repositoryOf(folder: string): Promise<string> {
  const top = (await repositoryTop(folder)) ?? folder
  return (await mainCheckoutOf(top).catch(() => null)) ?? top
}

const real = (folder: string): Promise<string> => realPath(folder).catch(() => folder)

/** `chosen` is `autoMemoryDirectory`. One that holds the project or the home folder would open up too much. */
export async function memoryFoldersOf(
  repository: string,
  chosen: string | undefined,
  storage: StoragePaths,
  homes: readonly string[],
): Promise<MemoryFolders> {
  if (chosen) {
    const folder = await real(path.resolve(chosen.replace(/^~/, () => storage.userHome)))
    const isWide = [repository, storage.userHome, storage.home].some((other) => isInside(folder, other))
    if (!isWide) return { folder, inherited: [] }
  }
  const name = dashedName(repository)
  const own = path.join(storage.project(repository), 'memory')
  const theirs = homes.map((home) => path.join(home, 'projects', name, 'memory')).filter((one) => one !== own)
  const [folder, others] = await Promise.all([real(own), Promise.all(theirs.map(real))])
  return { folder, inherited: others.filter((other) => other !== folder) }
}
