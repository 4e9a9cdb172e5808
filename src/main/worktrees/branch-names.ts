import path from 'node:path'
import { CommandError } from '#contract/errors'
import { inFolder } from '../git/git'
import { BRANCH_PREFIX, isBranchName, readBranchName, renameBranch } from '../git/refs'
import { wasPushed } from '../git/remotes'
import { findFreeBranch, foldName } from './names'
import type { Repository } from './repository'

/** Refuses a name that git does not take, or that clashes with a branch other than `own`. */
export async function requireFreeBranch(repository: Repository, name: string, own?: string): Promise<void> {
  if (!(await isBranchName(repository.git, name))) throw new CommandError('bad-branch-name', name)
  const wanted = `${foldName(name)}/`
  // A branch is a file, so `a` and `a/b` cannot both exist.
  const clash = [...(await repository.branches()).keys()].find((branch) => {
    const other = `${foldName(branch)}/`
    return branch !== own && (other.startsWith(wanted) || wanted.startsWith(other))
  })
  if (clash) throw new CommandError('branch-exists', clash)
}

async function rename(repository: Repository, top: string, from: string, to: string): Promise<void> {
  const { git, records } = repository
  await renameBranch(inFolder(git, top), from, to)
  for (const checkout of (await repository.checkouts()).linked) {
    if (checkout.top === top) await records.update(top, { branch: to, isNamedByTask: undefined })
    else if ((await records.find(checkout.top))?.base === from)
      await records.update(checkout.top, { base: to })
  }
}

/** Gives the checkout's branch the name that the user chose. */
export async function renameByUser(repository: Repository, root: string, name: string): Promise<void> {
  const top = await repository.presentTop(root)
  const branch = await readBranchName(inFolder(repository.git, top))
  if (!branch) throw new CommandError('bad-ref', 'HEAD')
  await requireFreeBranch(repository, name, branch)
  await rename(repository, top, branch, name)
}

/** Replaces only the name that Coppice made from the task's first words, and only before a push. */
export async function renameByModel(repository: Repository, root: string, name: string): Promise<void> {
  const { git, records } = repository
  const { top, branch } = await repository.linkedAt(root)
  const isAutomatic =
    (await records.find(top))?.isNamedByTask && branch === BRANCH_PREFIX + path.basename(top)
  if (!isAutomatic || (await wasPushed(git, branch))) return
  const others = [...(await repository.branches()).keys()].filter((other) => other !== branch)
  await rename(repository, top, branch, findFreeBranch(BRANCH_PREFIX + name, others))
}
