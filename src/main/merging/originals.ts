import path from 'node:path'
import { idOf } from '../git/comparisons'
import { asRecords } from '../git/worktree-run'
import { mapConcurrently } from '../system/concurrency'
import { whileMarked } from '../journal/markers'
import { unlessGitFails } from '../worktrees/git-failures'
import { stagedVersions, type Versions, versionsAt, versionsOnDisk } from '../worktrees/versions'
import type { Checkout } from './checkout'
import { putCopyBack, removeFile, saveCopy } from './copies'
import { type MergeRecord, recordFolder, writeRecord } from './record'
import type { Site } from './merge-context'

/** Among the files in the way, those that hold only what lands, or what was taken along into the worktree. */
export async function originalsAmong(
  site: Site,
  { top, gitAt }: Checkout,
  files: readonly string[],
  tree: string,
): Promise<string[]> {
  if (files.length === 0) return []
  const read = await unlessGitFails(
    Promise.all([
      // The tree of a preview is in a store that only the site's git reads.
      versionsAt(async (_top, args) => Buffer.from(await site.git(args)), site.top, tree),
      versionsAt(gitAt, top, 'HEAD'),
      stagedVersions(gitAt, top),
      versionsOnDisk(gitAt, top, files),
    ]),
  )
  // What git cannot read stays in the way.
  if (!read) return []
  const [landing, committed, staged, onDisk] = read
  const taken = new Map(Object.entries(site.taken))
  return files.filter((file) => {
    const of = (versions: Versions): string => versions.get(file) ?? ''
    const [takenFromDisk, takenFromIndex] = taken.get(file) ?? []
    const known = [of(landing), takenFromDisk]
    return known.includes(of(onDisk)) && [...known, takenFromIndex, of(committed)].includes(of(staged))
  })
}

function copyAt(site: Site, place: number): string {
  return path.join(recordFolder(site), `original-${place}`)
}

async function stageVersions(site: Site, top: string, versions: [string, string][]): Promise<void> {
  const none = `0 ${'0'.repeat((await idOf(site.git, 'HEAD'))?.length ?? 0)}`
  const input = asRecords(versions.map(([file, version]) => `${version || none}\t${file}`))
  await site.gitAt(top, ['update-index', '-z', '--index-info'], { input })
}

/** Saves them, then gives them the result's content, over which git is willing to fast-forward. */
export async function replaceOriginals(
  site: Site,
  record: MergeRecord,
  { top, gitAt }: Checkout,
  names: readonly string[],
  result: string,
): Promise<void> {
  const [staged, landing] = await Promise.all([stagedVersions(gitAt, top), versionsAt(gitAt, top, result)])
  const files = await mapConcurrently([...names.entries()], async ([place, name]) => ({
    ...(await saveCopy(top, name, copyAt(site, place))),
    staged: staged.get(name) ?? '',
    landing: landing.get(name) ?? '',
  }))
  record.originals = { top, files }
  await writeRecord(site, record)

  await stageVersions(
    site,
    top,
    files.map((file) => [file.path, file.landing]),
  )
  for (const name of names) if (!landing.has(name)) await removeFile(top, name)
  const input = asRecords(names.filter((name) => landing.has(name)))
  await gitAt(top, ['checkout-index', '--force', '--index', '-z', '--stdin'], { input })
}

/** For when the base did not move after all. One that has been edited since stays as it is. */
export async function putOriginalsBack(site: Site, { originals }: MergeRecord): Promise<void> {
  if (!originals) return
  const { top, files } = originals
  const names = files.map((file) => file.path)
  const [staged, onDisk] = [
    await stagedVersions(site.gitAt, top),
    await versionsOnDisk(site.gitAt, top, names),
  ]
  const paths = names.map((name) => path.join(top, name))
  await whileMarked(site.services.storage, paths, async () => {
    for (const [place, file] of files.entries()) {
      if ((onDisk.get(file.path) ?? '') !== file.landing) continue
      if (file.existed) await putCopyBack(top, file.path, copyAt(site, place))
      else await removeFile(top, file.path)
    }
  })
  const replaced = files.filter((file) => {
    const version = staged.get(file.path) ?? ''
    return version === file.landing && version !== file.staged
  })
  if (replaced.length === 0) return
  await stageVersions(
    site,
    top,
    replaced.map((file) => [file.path, file.staged]),
  )
}
