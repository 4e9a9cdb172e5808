import { BRANCH_PREFIX, freeBranch, nameFromTask } from './names'
import type { Repository } from './repository'

async function hasCommitsBeyond(
  { git, top }: Repository,
  commit: string,
  others: string[],
): Promise<boolean> {
  return (await git(top, ['rev-list', '--max-count=1', commit, '--not', ...others, '--'])).length > 0
}

/** Gives a commit a branch, unless a branch or a tag already holds it. */
export async function keepCommits(repository: Repository, commit: string, name: string): Promise<void> {
  if (!(await hasCommitsBeyond(repository, commit, ['--branches', '--tags', '--remotes']))) return
  const branch = freeBranch(BRANCH_PREFIX + nameFromTask(name), (await repository.branches()).keys())
  await repository.git(repository.top, ['branch', '--no-track', branch, commit])
}

/** Deletes a branch that Coppice made, if it is not checked out and its base has all its commits. */
export async function deleteIfMerged(
  repository: Repository,
  branch: string,
  base?: string | null,
): Promise<void> {
  const [{ all, own }, branches] = await Promise.all([repository.checkouts(), repository.branches()])
  const tip = branches.get(branch)
  const bases = [base, own?.branch].flatMap((name) => (name && name !== branch && branches.get(name)) || [])
  if (!tip || !branch.startsWith(BRANCH_PREFIX) || all.some((checkout) => checkout.branch === branch)) return
  if (await hasCommitsBeyond(repository, tip, bases)) return
  // Git's own check knows only HEAD. It still refuses a branch that is being rebased.
  await repository.git(repository.top, ['branch', '--delete', '--force', branch], { expected: [1] })
}
