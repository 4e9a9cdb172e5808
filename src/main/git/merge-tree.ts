import { fieldsOf, type GitCall } from './comparisons'

export const OLDEST_GIT = [2, 38] as const

export interface TreeMerge {
  /** With conflicts, it holds their markers. */
  tree: string
  conflicts: string[]
}

export async function canMergeTrees(git: GitCall): Promise<boolean> {
  const [major = 0, minor = 0] = (await git(['version'])).match(/\d+/g)?.map(Number) ?? []
  return major > OLDEST_GIT[0] || (major === OLDEST_GIT[0] && minor >= OLDEST_GIT[1])
}

/** Merges two commits without a checkout. It writes objects. */
export async function mergeTrees(git: GitCall, one: string, other: string): Promise<TreeMerge> {
  const options = ['--write-tree', '-z', '--name-only', '--no-messages']
  const [tree = '', ...conflicts] = fieldsOf(
    await git(['merge-tree', ...options, one, other], { expected: [1] }),
  )
  return { tree, conflicts }
}
