import path from 'node:path'
import { inFolder, unlessGitFails } from '../git/git'
import { type FileVersions, listTreeVersions } from '../git/objects'
import { checkOutFiles, listDiskVersions, listStagedVersions, stageVersions } from '../git/staging'
import { whileMarked } from '../journal/markers'
import { mapConcurrently } from '../system/concurrency'
import { removeFile, restoreCopy, saveCopy } from '../worktrees/file-set'
import { type Checkout, type MergeContext, unattended } from './merge-context'
import { locateCopy, type MergeRecord, writeRecord } from './record'

/** An original is an uncommitted file in the base's checkout that holds only the merged content, or what was taken along into the worktree. */
export async function selectOriginals(
  context: MergeContext,
  baseCheckout: Checkout,
  files: readonly string[],
  tree: string,
): Promise<string[]> {
  if (files.length === 0) return []
  const git = unattended(baseCheckout)
  const read = await unlessGitFails(
    Promise.all([
      // The tree of a preview is in a store that only the context's git reads.
      listTreeVersions(context.git, tree),
      listTreeVersions(git, 'HEAD'),
      listStagedVersions(git),
      listDiskVersions(git, files),
    ]),
  )
  // A file that git cannot read still blocks the merge.
  if (!read) return []
  const [merged, committed, staged, onDisk] = read
  const taken = new Map(Object.entries(context.taken))
  return files.filter((file) => {
    const find = (versions: FileVersions): string => versions.get(file) ?? ''
    const [takenFromDisk, takenFromIndex] = taken.get(file) ?? []
    const known = [find(merged), takenFromDisk]
    return known.includes(find(onDisk)) && [...known, takenFromIndex, find(committed)].includes(find(staged))
  })
}

/** Saves the originals, then gives them the result's content, over which git is willing to fast-forward. */
export async function replaceOriginals(
  context: MergeContext,
  record: MergeRecord,
  baseCheckout: Checkout,
  names: readonly string[],
  result: string,
): Promise<void> {
  const [{ top }, git] = [baseCheckout, unattended(baseCheckout)]
  const [staged, merged] = await Promise.all([listStagedVersions(git), listTreeVersions(git, result)])
  const files = await mapConcurrently([...names.entries()], async ([place, name]) => ({
    ...(await saveCopy(top, name, locateCopy(context, `original-${place}`))),
    staged: staged.get(name) ?? '',
    landing: merged.get(name) ?? '',
  }))
  record.originals = { top, files }
  await writeRecord(context, record)

  await stageVersions(git, new Map(files.map((file) => [file.path, file.landing])))
  for (const name of names) if (!merged.has(name)) await removeFile(top, name)
  const remaining = names.filter((name) => merged.has(name))
  await checkOutFiles(git, remaining)
}

/** For when the base did not move after all. An original that has been edited since stays as it is. */
export async function restoreOriginals(context: MergeContext, { originals }: MergeRecord): Promise<void> {
  if (!originals) return
  const { top, files } = originals
  const names = files.map((file) => file.path)
  const git = inFolder(unattended(context), top)
  const [staged, onDisk] = [await listStagedVersions(git), await listDiskVersions(git, names)]
  const paths = names.map((name) => path.join(top, name))
  await whileMarked(context.services.storage, paths, async () => {
    for (const [place, file] of files.entries()) {
      if ((onDisk.get(file.path) ?? '') !== file.landing) continue
      if (file.existed) await restoreCopy(top, file.path, locateCopy(context, `original-${place}`))
      else await removeFile(top, file.path)
    }
  })
  const replaced = files.filter((file) => {
    const version = staged.get(file.path) ?? ''
    return version === file.landing && version !== file.staged
  })
  await stageVersions(git, new Map(replaced.map((file) => [file.path, file.staged])))
}
