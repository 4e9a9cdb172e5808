import { randomBytes } from 'node:crypto'
import { cp } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { inFolder } from '../git/git'
import { checkOutIndex } from '../git/staging'
import { readCheckoutStatus } from '../git/status'
import { pointTo, register, registeredDirectory, unlist } from '../git/worktree-link'
import { shownPath } from '../system/fs/paths'
import { keepCommits, makeEmptyFolder } from './checkout'
import { makeFolderIn } from './file-set'
import { exists, removeFolder } from './files'
import { copyIncluded, findIncluded, requireWithinLimits } from './included'
import type { LinkedCheckout, Repository } from './repository'
import { listUnpushedModules } from './submodules'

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
