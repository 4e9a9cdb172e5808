import { mkdir, readdir, rm, rmdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { hasCommitsBeyond, isUnreferenced } from '../git/log'
import { createBranch, deleteBranch, deleteRef } from '../git/refs'
import { addWorktree, type NewCheckout } from '../git/worktree'
import { registeredDirectory } from '../git/worktree-link'
import { errorCode } from '../system/errors'
import { shownPath } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import { makeFolderIn } from './file-set'
import { removeFolder } from './files'
import { BRANCH_PREFIX, findFreeBranch, nameFromTask } from './names'
import type { Repository } from './repository'

/** Makes the folder, or takes an empty one. A link on the way would put the worktree somewhere else. */
export async function makeEmptyFolder(top: string): Promise<void> {
  const inTheWay = new CommandError('worktree-in-the-way', top)
  if ((await realPath(top)) !== top) throw inTheWay
  await mkdir(top, { recursive: true }).catch((error: unknown) => {
    throw ['EEXIST', 'ENOTDIR'].includes(errorCode(error) ?? '') ? inTheWay : error
  })
  if ((await readdir(top)).length > 0) throw inTheWay
}

/** Makes git forget one worktree. `git worktree prune` would also forget those on a drive that is unplugged. */
export async function unregister({ common }: Repository, top: string): Promise<void> {
  const directory = await registeredDirectory(common, top)
  if (!directory) return
  // Without this file git no longer lists the worktree, however far the rest gets.
  await rm(path.join(directory, 'gitdir'))
  await removeFolder(directory)
  // Fails, as expected, while other worktrees remain.
  await rmdir(path.dirname(directory)).catch(() => undefined)
}

/** Removes a checkout that nobody has worked in yet. The caller holds the repository's lock. */
export async function discardCheckout(repository: Repository, checkout: NewCheckout): Promise<void> {
  const { top, commit, branch, isNewBranch } = checkout
  await unregister(repository, top)
  await removeFolder(top)
  if (isNewBranch) await deleteRef(repository.git, `refs/heads/${branch}`, commit)
  await repository.records.remove(top)
}

/** The caller holds the repository's lock. A failure leaves nothing. */
export async function addCheckout(repository: Repository, checkout: NewCheckout): Promise<void> {
  const { top } = checkout
  if (await registeredDirectory(repository.common, top)) throw new CommandError('worktree-in-the-way', top)
  await makeEmptyFolder(top)
  try {
    await addWorktree(repository.git, checkout)
  } catch (error) {
    await discardCheckout(repository, checkout)
    throw error
  }
}

/** Runs the steps that complete a new checkout, and removes the checkout if one fails. */
export async function completeCheckout(
  repository: Repository,
  checkout: NewCheckout,
  steps: () => Promise<void>,
): Promise<void> {
  try {
    await steps()
    // The project may be a folder that the commit does not have.
    await makeFolderIn(checkout.top, shownPath(repository.top, repository.origin))
  } catch (error) {
    await repository.exclusively(() => discardCheckout(repository, checkout))
    throw error
  }
}

/** Gives a commit a branch, unless a branch or a tag already holds it. */
export async function keepCommits(repository: Repository, commit: string, name: string): Promise<void> {
  if (!(await isUnreferenced(repository.git, commit))) return
  const branch = findFreeBranch(BRANCH_PREFIX + nameFromTask(name), (await repository.branches()).keys())
  await createBranch(repository.git, branch, commit)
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
  if (!(await hasCommitsBeyond(repository.git, tip, bases))) await deleteBranch(repository.git, branch)
}
