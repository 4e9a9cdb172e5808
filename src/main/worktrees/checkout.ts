import { randomBytes } from 'node:crypto'
import { cp, mkdir, readdir, rm, rmdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { inFolder } from '../git/git'
import { hasCommitsBeyond, isUnreferenced } from '../git/log'
import { BRANCH_PREFIX, createBranch, deleteBranch, deleteRef } from '../git/refs'
import { checkOutIndex } from '../git/staging'
import { readCheckoutStatus } from '../git/status'
import { addWorktree, type NewCheckout } from '../git/worktree'
import { pointTo, recordMountedMain, register, registeredDirectory, unlist } from '../git/worktree-link'
import { lockIfShared } from '../git/worktree-sharing'
import { errorCode } from '../system/errors'
import { shownPath } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import { copyIncluded, findIncluded, requireWithinLimits } from './copied-files'
import { makeFolderIn } from './file-set'
import { exists, removeFolder } from './files'
import { findFreeBranch, nameFromTask } from './names'
import type { LinkedCheckout, Repository } from './repository'
import { listUnpushedModules } from './submodules'

/** Makes the folder, or takes an empty one. A link on the way would put the worktree somewhere else. */
async function makeEmptyFolder(top: string): Promise<void> {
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
    await lockIfShared(repository.common)
    await recordMountedMain(top, repository.top)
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

async function requireMissing(
  repository: Repository,
  root: string,
): Promise<{ checkout: LinkedCheckout; directory: string }> {
  const checkout = await repository.linkedAt(root)
  if (await exists(path.join(checkout.top, '.git')))
    throw new CommandError('worktree-in-the-way', checkout.top)
  const directory = await registeredDirectory(repository.common, checkout.top)
  if (!directory) throw new CommandError('worktree-missing', root)
  return { checkout, directory }
}

/** Checks out the index that git still has, so what was staged comes back too. The caller holds the repository's lock. */
export async function recreateWorktree(
  repository: Repository,
  root: string,
  onBegin: (top: string) => void,
): Promise<string> {
  const { git, records, origin } = repository
  const { checkout, directory } = await requireMissing(repository, root)
  const { top } = checkout
  const included = await findIncluded(repository.top, origin, (await readCheckoutStatus(git)).ignored)
  requireWithinLimits(included)
  onBegin(top)
  await makeEmptyFolder(top)
  // The folder may only have been moved, and it then still needs its own index and HEAD.
  const copy = `${directory.replace(/-[0-9a-f]{8}$/, '')}-${randomBytes(4).toString('hex')}`
  try {
    await cp(directory, copy, { recursive: true, filter: (file) => file !== path.join(directory, 'gitdir') })
    await pointTo(copy, top)
    await checkOutIndex(inFolder(git, top))
    await makeFolderIn(top, shownPath(top, root))
    await records.update(top, { copied: await copyIncluded(git, repository.top, top, included) })
  } catch (error) {
    await removeFolder(top)
    await removeFolder(copy)
    throw error
  }
  await unlist(directory)
  await register(copy, top)
  return top
}

/** The worktree's branch and git data stay, and commits on no branch get one. The caller holds the repository's lock. */
export async function forgetWorktree(repository: Repository, root: string): Promise<void> {
  const { checkout, directory } = await requireMissing(repository, root)
  const { top, head, isLocked } = checkout
  if (isLocked) throw new CommandError('git-failed', `${top} is locked. Unlock it with git worktree unlock.`)
  const [unpushed] = await listUnpushedModules(repository.git, directory)
  if (unpushed) throw new CommandError('not-archivable', unpushed)
  if (head) await keepCommits(repository, head, path.basename(top))
  await unlist(directory)
  await repository.records.remove(top)
}
