import { chmod, mkdir, rename, rm, symlink } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { commitNamed } from '../git/worktree-list'
import { asRecords } from '../git/worktree-run'
import { forgetSizes, markIntended, stage } from '../git/worktree-status'
import { temporaryFileIn } from '../system/fs/atomic-write'
import {
  archiveFolder,
  leavingFolder,
  type Manifest,
  readArchives,
  removeArchive,
  restoreContent,
} from './archives'
import { deleteIfMerged, keepCommits } from './branches'
import { addCheckout, completing, type NewCheckout } from './checkout'
import type { Making } from './creation'
import { clearPaths, exists, makeFolderIn, placeFor, removeFolder } from './files'
import { forgetWorktree } from './missing'
import { freeBranch } from './names'
import type { Parts, Repository } from './repository'
import { initSubmodules } from './submodules'

export async function findArchive(parts: Parts, id: string): Promise<Manifest> {
  const manifest = (await readArchives(parts)).find((one) => one.id === id)
  if (!manifest) throw new CommandError('worktree-missing', id)
  return manifest
}

/** The saved work fits one commit, so a branch that has moved or is in use elsewhere gets a namesake. */
async function placeOf(repository: Repository, { top, head, branch }: Manifest): Promise<NewCheckout> {
  if (!branch) return { top, commit: head, branch, isNewBranch: false }
  const [{ all }, branches] = await Promise.all([repository.checkouts(), repository.branches()])
  const isUsable = branches.get(branch) === head && !all.some((checkout) => checkout.branch === branch)
  const name = isUsable
    ? branch
    : freeBranch(branches.has(branch) ? `${branch}-restored` : branch, branches.keys())
  return { top, commit: head, branch: name, isNewBranch: !isUsable }
}

async function restorePacks({ common }: Repository, folder: string, { packs }: Manifest): Promise<void> {
  const packFolder = path.join(common, 'objects', 'pack')
  await mkdir(packFolder, { recursive: true })
  for (const pack of packs) {
    const target = path.join(packFolder, pack.name)
    if (await exists(target)) continue
    const temporary = temporaryFileIn(packFolder)
    try {
      await restoreContent(folder, pack, temporary)
      await chmod(temporary, 0o444)
      await rename(temporary, target)
    } finally {
      await rm(temporary, { force: true })
    }
  }
}

async function restoreFiles(folder: string, { top, saved }: Manifest): Promise<void> {
  for (const one of saved) {
    if (one.kind === 'folder') {
      await makeFolderIn(top, one.path)
      continue
    }
    const target = await placeFor(top, one.path)
    await rm(target, { force: true })
    if (one.kind === 'link') await symlink(one.target, target)
    else await restoreContent(folder, one, target).then(() => chmod(target, one.mode))
  }
  // Last and from the inside out, since a folder may be read-only.
  for (const one of saved.toReversed())
    if (one.kind === 'folder') await chmod(path.join(top, one.path), one.mode)
}

/** The archive is removed only once all of it is back. */
export async function restoreWorktree(
  repository: Repository,
  manifest: Manifest,
  making: Making,
): Promise<void> {
  const { git, records } = repository
  const { id, top, root } = manifest
  const folder = archiveFolder(repository, id)
  const checkout = await repository.exclusively(async () => {
    // Archiving was cut short after the folder had left its path.
    const isListed = (await repository.checkouts()).linked.some((one) => one.top === top)
    if (isListed && (await exists(leavingFolder(manifest)))) await forgetWorktree(repository, root)
    else if (isListed) throw new CommandError('worktree-in-the-way', top)
    const place = await placeOf(repository, manifest)
    making.onBegin(top)
    await addCheckout(repository, place)
    return place
  })

  await completing(repository, checkout, async () => {
    await restorePacks(repository, folder, manifest)
    await clearPaths(top, manifest.cleared)
    await forgetSizes(git, top, manifest.cleared)
    await stage(git, top, manifest.staged)
    // Without the network the work still comes back, and the list offers the submodules again.
    await initSubmodules(repository, top, making.signal, manifest.submodules).catch(() => undefined)
    await restoreFiles(folder, manifest)
    await markIntended(git, top, manifest.intended)
    const marks = { '--assume-unchanged': manifest.assumedUnchanged, '--skip-worktree': manifest.skipped }
    for (const [mark, paths] of Object.entries(marks)) {
      if (paths.length > 0)
        await git(top, ['update-index', mark, '-z', '--stdin'], { input: asRecords(paths) })
    }
    await records.begin(top, { ...manifest.record, setup: undefined })
  })
  await removeArchive(repository, id)
  await removeFolder(leavingFolder(manifest)).catch(() => undefined)
}

/** No commit is lost by it. The caller holds the repository. */
export async function deleteArchive(repository: Repository, manifest: Manifest): Promise<void> {
  const { id, top, head, branch, record } = manifest
  if (await commitNamed(repository.git, repository.top, head))
    await keepCommits(repository, head, path.basename(top))
  await removeFolder(leavingFolder(manifest))
  await removeArchive(repository, id)
  if (branch) await deleteIfMerged(repository, branch, record.base)
}
