import { rm, stat } from 'node:fs/promises'
import path from 'node:path'
import { fieldsOf, idOf } from '../git/comparisons'
import { foldersAbove } from '../system/fs/paths'
import { makePrivateFolder } from '../system/fs/private-files'
import { mapConcurrently } from '../system/concurrency'
import { writeAtomically } from '../system/fs/atomic-write'
import { whileMarked } from '../journal/markers'
import { branchOf, stateFile } from './checkout'
import { putIndexBack } from './commits'
import { putCopyBack, removeFile, saveCopy } from './copies'
import type { LaterEdit } from './later-edits'
import { putOriginalsBack } from './originals'
import { type LaterWork, type MergeRecord, recordFile, recordFolder, writeRecord } from './record'
import type { Site } from './merge-context'
import { moveBack, positionsOf } from './submodules'
import { copyIndex, treeOnDisk, unsignedCommit } from './trial-store'

/** Keeps what was staged from being collected while no index names it. */
function stagedRef(site: Site): string {
  return `refs/coppice/staged/${path.basename(recordFolder(site))}`
}

export async function ignoredIn({ git }: Site): Promise<string[]> {
  const status = [
    'status',
    '--porcelain',
    '-z',
    '--no-renames',
    '--untracked-files=all',
    '--ignored=matching',
  ]
  return fieldsOf(await git(status)).flatMap((record) => (record.startsWith('!!') ? record.slice(3) : []))
}

export function isAmong(ignored: readonly string[]): (file: string) => boolean {
  const names = new Set(ignored)
  return (file) => names.has(file) || foldersAbove(file).some((folder) => names.has(`${folder}/`))
}

/** Untracked files, without those that were ignored when the merge began. */
export async function newFiles({ git }: Site, record: MergeRecord): Promise<string[]> {
  const wasIgnored = isAmong(record.ignored)
  const untracked = fieldsOf(await git(['ls-files', '-z', '--others', '--exclude-standard']))
  return untracked.filter((file) => !file.endsWith('/') && !wasIgnored(file))
}

/** Copies the index and these files. */
export async function saveWayBack(
  site: Site,
  facts: Pick<MergeRecord, 'goal' | 'method' | 'head' | 'baseCommit' | 'ignored' | 'start' | 'planned'>,
  paths: readonly string[],
): Promise<MergeRecord> {
  const { top, git } = site
  const folder = recordFolder(site)
  await rm(folder, { recursive: true, force: true })
  await makePrivateFolder(folder)

  // Git reports no edit in a file that it was told to assume unchanged, but a reset overwrites it.
  const assumed = fieldsOf(await git(['ls-files', '-z', '-v'])).flatMap((line) =>
    /^[a-z] /.test(line) ? line.slice(2) : [],
  )
  const files = await mapConcurrently([...[...new Set([...paths, ...assumed])].entries()], ([place, name]) =>
    saveCopy(top, name, path.join(folder, `${place}`)),
  )
  await copyIndex(path.join(site.gitDirectory, 'index'), path.join(folder, 'index'))
  await git(['update-ref', stagedRef(site), (await git(['write-tree'])).trim()])

  const [branch, submodules] = [await branchOf(site), await positionsOf(site)]
  const record = { version: 1 as const, top, ...facts, branch, files, submodules, conflicts: null }
  await writeRecord(site, record)
  return record
}

export async function dropWayBack(site: Site): Promise<void> {
  await rm(recordFile(site), { force: true })
  await site.git(['update-ref', '-d', stagedRef(site)])
  await rm(recordFolder(site), { recursive: true, force: true })
}

export function latestTree(site: Site): Promise<string> {
  return treeOnDisk(site, path.join(recordFolder(site), 'latest-index'))
}

/** Puts what going back discards in a loose commit. */
export async function setAside(site: Site): Promise<string | undefined> {
  const tree = await latestTree(site)
  if (tree === (await idOf(site.git, 'HEAD^{tree}'))) return undefined
  return (await unsignedCommit(site.git, tree, 'HEAD')).slice(0, 12)
}

/** Makes these files, as they are now or as `edits` has them, part of what is put back. */
async function withKept(
  site: Site,
  record: MergeRecord,
  kept: readonly string[],
  edits: readonly LaterEdit[],
): Promise<MergeRecord> {
  const files = [...record.files]
  const places = new Map(files.map((file, place) => [file.path, place]))
  for (const name of kept) {
    const place = places.get(name) ?? files.length
    const copy = path.join(recordFolder(site), `${place}`)
    const content = edits.find((edit) => edit.path === name)?.content
    if (content) await writeAtomically(copy, content, { mode: (await stat(copy)).mode })
    else files[place] = await saveCopy(site.top, name, copy)
  }
  return { ...record, files }
}

/** Puts the branch, the index and the files back, and keeps later work. It can be repeated after a crash. */
export async function goBack(
  site: Site,
  begun: MergeRecord,
  later: LaterWork,
  edits: readonly LaterEdit[],
): Promise<void> {
  const { top, git } = site
  const folder = recordFolder(site)
  const record = await withKept(site, begun, later.kept, edits)
  await writeRecord(site, { ...record, conflicts: null, start: undefined, later: undefined })
  await putOriginalsBack(site, record)
  if (record.result) await moveBack(site, record.submodules ?? [])

  if (await stateFile(site, 'rebase-merge/onto')) {
    if (record.branch) await git(['symbolic-ref', 'HEAD', record.branch])
    await git(['update-ref', '-d', 'REBASE_HEAD'])
    // Last, because until then it is what shows after a crash that this merge is not over.
    await git(['rebase', '--quit'])
  }
  // A reset deletes what is staged, and someone may have staged a file that used to be ignored.
  const staged = fieldsOf(await git(['ls-files', '-z'])).filter(isAmong(record.ignored))
  if (staged.length > 0)
    await git(['update-index', '--force-remove', '-z', '--stdin'], { input: staged.join('\0') })
  await git(['reset', '--quiet', '--hard', '--no-recurse-submodules', record.head])

  for (const file of record.files) if (!file.existed) await removeFile(top, file.path)
  for (const file of await newFiles(site, record)) if (later.lost.includes(file)) await removeFile(top, file)
  const paths = record.files.map((file) => path.join(top, file.path))
  await whileMarked(site.services.storage, paths, async () => {
    for (const [place, file] of record.files.entries())
      if (file.existed) await putCopyBack(top, file.path, path.join(folder, `${place}`))
  })

  await putIndexBack(site, path.join(folder, 'index'))
  await git(['update-index', '-q', '--refresh'], { expected: [1] })
  await dropWayBack(site)
}
