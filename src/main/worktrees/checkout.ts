import { mkdir, readdir, rm, rmdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { registeredDirectory } from '../git/worktree-link'
import { errorCode } from '../system/errors'
import { shownPath } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import { makeFolderIn, removeFolder } from './files'
import type { Repository } from './repository'

export interface NewCheckout {
  top: string
  commit: string
  /** `null` for a detached HEAD. */
  branch: string | null
  isNewBranch: boolean
}

/** Makes the folder, or takes an empty one. A link on the way would put the worktree somewhere else. */
export async function claimFolder(top: string): Promise<void> {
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
  // Without this file git no longer lists it, however far the rest gets.
  await rm(path.join(directory, 'gitdir'))
  await removeFolder(directory)
  await rmdir(path.dirname(directory)).catch(() => undefined)
}

/** Takes back a checkout that nobody has worked in yet. The caller holds the repository. */
export async function discardCheckout(repository: Repository, checkout: NewCheckout): Promise<void> {
  const { top, commit, branch, isNewBranch } = checkout
  await unregister(repository, top)
  await removeFolder(top)
  if (isNewBranch) {
    // It fails where the branch was never made, or has moved on.
    const remove = ['update-ref', '-d', `refs/heads/${branch}`, commit]
    await repository.git(repository.top, remove, { expected: [1, 128] })
  }
  await repository.records.remove(top)
}

/** The caller holds the repository. A failure leaves nothing. */
export async function addCheckout(repository: Repository, checkout: NewCheckout): Promise<void> {
  const { top, commit, branch, isNewBranch } = checkout
  if (await registeredDirectory(repository.common, top)) throw new CommandError('worktree-in-the-way', top)
  await claimFolder(top)
  const how = !branch
    ? ['--detach', '--', top, commit]
    : isNewBranch
      ? ['--no-track', '-b', branch, '--', top, commit]
      : ['--', top, branch]
  try {
    await repository.git(repository.top, ['worktree', 'add', '--quiet', ...how])
  } catch (error) {
    await discardCheckout(repository, checkout)
    throw error
  }
}

/** Runs the steps that complete a new checkout, and takes it back if one fails. */
export async function completing(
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
