import { randomUUID } from 'node:crypto'
import { readlink, rename, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorMessage, CommandError } from '#contract/errors'
import type { ArchivePreview } from '#contract/worktrees'
import { lineOf } from '../git/worktree-run'
import { ABSENT_MODE, checkoutStatus, type IndexEntry, SUBMODULE_MODE } from '../git/worktree-status'
import { isInside } from '../system/fs/paths'
import { makePrivateFolder } from '../system/fs/private-files'
import { mapConcurrently } from '../system/concurrency'
import {
  archiveFolder,
  archiveRef,
  ContentMismatch,
  leavingFolder,
  type Manifest,
  removeArchive,
  removeUnfinished,
  type Saved,
  saveContent,
  writeManifest,
} from './archives'
import { unregister } from './checkout'
import { type Found, removeFolder } from './files'
import { baseOf } from './listing'
import type { Linked, Repository } from './repository'
import { changedSince, type Survey, surveyWorktree } from './survey'

export const SHOWN_PATHS = 50

async function archivable(repository: Repository, root: string): Promise<Linked & { head: string }> {
  if (root === repository.origin) throw new CommandError('not-archivable', root)
  const checkout = await repository.linkedAt(root)
  const { top, head } = checkout
  if (!head) throw new CommandError('no-commit', root)
  const needed = [repository.top, repository.common, repository.storage.home]
  if (needed.some((folder) => isInside(top, folder))) throw new CommandError('not-archivable', root)
  return { ...checkout, head }
}

export async function previewArchive(repository: Repository, root: string): Promise<ArchivePreview> {
  const { git, records } = repository
  const checkout = await archivable(repository, root)
  const { saved, status, dropped, obstacles } = await surveyWorktree(repository, checkout)
  const [{ own }, branches] = await Promise.all([repository.checkouts(), repository.branches()])
  const base = await baseOf(repository, checkout, await records.of(checkout.top), { own, branches })
  const landed = base ? branches.get(base) : own?.head
  const count = ['rev-list', '--count', checkout.head, ...(landed ? [`^${landed}`] : []), '--']
  const files = saved.flatMap((one) => (one.stats?.isDirectory() ? [] : one.path))
  const paths = [...new Set([...status.changed, ...files])]
  const unmerged = Number(lineOf(await git(repository.top, count)))
  return { saved: paths.slice(0, SHOWN_PATHS), savedCount: paths.length, dropped, unmerged, obstacles }
}

/** Nothing else keeps staged contents from `git gc`. The pack is built outside the user's repository. */
async function packStaged(
  { git, top, common }: Repository,
  folder: string,
  staged: readonly IndexEntry[],
): Promise<Manifest['packs']> {
  const ids = staged.flatMap(({ mode, id }) => (mode === ABSENT_MODE || mode === SUBMODULE_MODE ? [] : id))
  if (ids.length === 0) return []
  const objects = path.join(folder, 'objects')
  await Promise.all(['info', 'pack'].map((name) => makePrivateFolder(path.join(objects, name))))
  await writeFile(path.join(objects, 'info', 'alternates'), `${path.join(common, 'objects')}\n`)
  const options = { input: `${ids.join('\n')}\n`, variables: { GIT_OBJECT_DIRECTORY: objects } }
  const output = await git(top, ['pack-objects', '--quiet', path.join(objects, 'pack', 'pack')], options)

  const packs: Manifest['packs'] = []
  for (const id of lineOf(output).split('\n')) {
    await git(top, ['verify-pack', path.join(objects, 'pack', `pack-${id}.idx`)])
    for (const name of [`pack-${id}.pack`, `pack-${id}.idx`]) {
      packs.push({
        name,
        ...(await saveContent(folder, `staged${packs.length}`, path.join(objects, 'pack', name))),
      })
    }
  }
  await removeFolder(objects)
  return packs
}

async function saveFiles(folder: string, top: string, found: readonly Found[]): Promise<Saved[]> {
  const save = async ({ path: file, stats }: Found, name: string): Promise<Saved> => {
    const source = path.join(top, file)
    const mode = (stats?.mode ?? 0) & 0o7777
    if (stats?.isDirectory()) return { kind: 'folder', path: file, mode }
    if (stats?.isSymbolicLink()) return { kind: 'link', path: file, target: await readlink(source) }
    return { kind: 'file', path: file, mode, ...(await saveContent(folder, name, source)) }
  }
  // Every copy ends before a failure is passed on, so that none writes into an archive that is being removed.
  const results = await mapConcurrently([...found.entries()], ([index, one]) =>
    Promise.allSettled([save(one, `${index}`)]),
  )
  return results.map(([result]) => {
    if (result.status === 'fulfilled') return result.value
    const error: unknown = result.reason
    throw error instanceof ContentMismatch
      ? new CommandError('file-changed', error.file)
      : new CommandError('not-archivable', errorMessage(error))
  })
}

async function save(
  repository: Repository,
  id: string,
  { top, head, branch }: Linked & { head: string },
  { status, tracked, saved, submodules }: Survey,
): Promise<Manifest> {
  const folder = archiveFolder(repository, id)
  await makePrivateFolder(path.join(folder, 'files'))
  const assumedUnchanged = tracked.flatMap((one) => (one.isAssumedUnchanged ? one.path : []))
  const skipped = tracked.flatMap((one) => (one.isSkipped ? one.path : []))
  const isSaved = new Set(saved.map((one) => one.path))
  const replaced = tracked.flatMap((one) => (isSaved.has(one.path) && !one.isSubmodule ? one.path : []))
  const manifest: Manifest = {
    version: 1,
    id,
    archivedAt: Date.now(),
    top,
    root: repository.rootIn(top),
    head,
    branch,
    record: await repository.records.of(top),
    cleared: [...new Set([...status.changed, ...assumedUnchanged, ...skipped, ...replaced])],
    saved: await saveFiles(folder, top, saved),
    staged: status.staged,
    packs: await packStaged(repository, folder, status.staged),
    intended: status.intended,
    assumedUnchanged,
    skipped,
    submodules,
  }
  await repository.git(repository.top, ['-c', 'core.fsync=reference', 'update-ref', archiveRef(id), head])
  await writeManifest(folder, manifest)
  return manifest
}

/** Moves the folder off its path, in one step, if it is still what was saved. */
async function setAside(repository: Repository, manifest: Manifest, survey: Survey): Promise<void> {
  const { top, root, head, branch, staged } = manifest
  const now = await repository.linkedAt(root)
  const status = await checkoutStatus(repository.git, top)
  const isSame =
    JSON.stringify([now.head, now.branch, status.staged]) === JSON.stringify([head, branch, staged])
  const changed = isSame ? await changedSince(survey, top) : ''
  if (changed !== undefined) throw new CommandError('file-changed', path.join(top, changed))
  // Windows refuses while a program has a file in it open.
  await rename(top, leavingFolder(manifest)).catch((error: unknown) => {
    throw new CommandError('not-archivable', errorMessage(error))
  })
}

/** The caller holds the repository. At every step the work is whole in the worktree, in the archive or in both. */
export async function archiveWorktree(
  repository: Repository,
  root: string,
  onLeave: (top: string) => void,
): Promise<void> {
  const checkout = await archivable(repository, root)
  const { top } = checkout
  const survey = await surveyWorktree(repository, checkout)
  const [obstacle] = survey.obstacles
  if (obstacle) throw new CommandError('not-archivable', obstacle.path ?? obstacle.kind)

  await removeUnfinished(repository)
  const id = randomUUID()
  let manifest: Manifest
  try {
    manifest = await save(repository, id, checkout, survey)
    onLeave(top)
    await setAside(repository, manifest, survey)
  } catch (error) {
    await removeArchive(repository, id)
    throw error
  }
  const leaving = leavingFolder(manifest)
  const changed = await changedSince(survey, leaving)
  if (changed !== undefined) {
    await rename(leaving, top)
    await removeArchive(repository, id)
    throw new CommandError('file-changed', path.join(top, changed))
  }
  await unregister(repository, top)
  await repository.records.remove(top)
  // It is archived either way. Deleting the archive tries again, and says what stands in the way.
  await removeFolder(leaving).catch(() => undefined)
}
