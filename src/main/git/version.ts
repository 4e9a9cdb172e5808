import type { Git } from './git'
import { readLine } from './runner'

/** The first version whose `merge-tree` can merge without a checkout. */
export const OLDEST_GIT = [2, 38] as const

export async function readGitVersion(git: Git): Promise<{ text: string; canMergeTrees: boolean }> {
  const text = await readLine(git, ['version'])
  const [major = 0, minor = 0] = text.match(/\d+/g)?.map(Number) ?? []
  return { text, canMergeTrees: major > OLDEST_GIT[0] || (major === OLDEST_GIT[0] && minor >= OLDEST_GIT[1]) }
}
