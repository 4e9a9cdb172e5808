import path from 'node:path'
import { CommandError } from '#contract/errors'
import { inFolder } from '../git/git'
import { findCommit } from '../git/rev-parse'
import { forgetSizes, markFiles, markIntended, stageEntries } from '../git/staging'
import type { NewCheckout } from '../git/worktree'
import { logged } from '../system/log'
import {
  archiveFolder,
  type Manifest,
  readArchives,
  removeArchive,
  toFileEntry,
  trashFolder,
} from './archives'
import { addCheckout, completeCheckout, deleteIfMerged, keepCommits } from './checkout'
import type { Creation } from './creation'
import { clearPaths, writeFileSet } from './file-set'
import { exists, removeFolder } from './files'
import { forgetWorktree } from './missing'
import { findFreeBranch } from './names'
import type { Repository, WorktreeServices } from './repository'
import { initSubmodules } from './submodules'

export async function findArchive(services: WorktreeServices, id: string): Promise<Manifest> {
  const manifest = (await readArchives(services)).find((one) => one.id === id)
  if (!manifest) throw new CommandError('worktree-missing', id)
  return manifest
}

/** The saved work fits one commit, so a branch that has moved or is in use elsewhere is replaced by a new one with a similar name. */
async function planCheckout(repository: Repository, { top, head, branch }: Manifest): Promise<NewCheckout> {
  if (!branch) return { top, commit: head, branch, isNewBranch: false }
  const [{ all }, branches] = await Promise.all([repository.checkouts(), repository.branches()])
  const isUsable = branches.get(branch) === head && !all.some((checkout) => checkout.branch === branch)
  const name = isUsable
    ? branch
    : findFreeBranch(branches.has(branch) ? `${branch}-restored` : branch, branches.keys())
  return { top, commit: head, branch: name, isNewBranch: !isUsable }
}

async function restorePacks({ common }: Repository, folder: string, { packs }: Manifest): Promise<void> {
  const packFolder = path.join(common, 'objects', 'pack')
  for (const pack of packs) {
    if (!(await exists(path.join(packFolder, pack.name))))
      await writeFileSet(packFolder, [toFileEntry(folder, pack, pack.name, 0o444)])
  }
}

/** The archive is removed only once all of it is back. */
export async function restoreWorktree(
  repository: Repository,
  manifest: Manifest,
  creation: Creation,
): Promise<void> {
  const { id, top, root, saved } = manifest
  const git = inFolder(repository.git, top)
  const folder = archiveFolder(repository, id)
  const checkout = await repository.exclusively(async () => {
    // Archiving was cut short after the folder had left its path.
    const isListed = (await repository.checkouts()).linked.some((one) => one.top === top)
    if (isListed && (await exists(trashFolder(manifest)))) await forgetWorktree(repository, root)
    else if (isListed) throw new CommandError('worktree-in-the-way', top)
    const place = await planCheckout(repository, manifest)
    creation.onBegin(top)
    await addCheckout(repository, place)
    return place
  })

  await completeCheckout(repository, checkout, async () => {
    await restorePacks(repository, folder, manifest)
    await clearPaths(top, manifest.cleared)
    await forgetSizes(git, manifest.cleared)
    await stageEntries(git, manifest.staged)
    // Without the network the work still comes back, and the list offers the submodules again.
    await initSubmodules(repository, top, creation.signal, manifest.submodules).catch(
      logged('restore the submodules of a worktree'),
    )
    await writeFileSet(
      top,
      saved.map((one) => (one.kind === 'file' ? toFileEntry(folder, one, one.path, one.mode) : one)),
    )
    await markIntended(git, manifest.intended)
    await markFiles(git, 'assume-unchanged', manifest.assumedUnchanged)
    await markFiles(git, 'skip-worktree', manifest.skipped)
    await repository.records.begin(top, { ...manifest.record, setup: undefined })
  })
  await removeArchive(repository, id)
  await removeFolder(trashFolder(manifest)).catch(logged('remove an archived worktree'))
}

/** Deleting an archive loses no commit. The caller holds the repository's lock. */
export async function deleteArchive(repository: Repository, manifest: Manifest): Promise<void> {
  const { id, top, head, branch, record } = manifest
  if (await findCommit(repository.git, head)) await keepCommits(repository, head, path.basename(top))
  await removeFolder(trashFolder(manifest))
  await removeArchive(repository, id)
  if (branch) await deleteIfMerged(repository, branch, record.base)
}
