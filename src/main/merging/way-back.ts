import { cp, lstat, mkdir, realpath, rm, rmdir } from 'node:fs/promises'
import path from 'node:path'
import { fieldsOf, idOf } from '../git/comparisons'
import { foldersAbove } from '../system/paths'
import { makePrivateFolder } from '../system/private-files'
import { mapSideBySide } from '../system/side-by-side'
import { branchOf, stateFile } from './checkout'
import { putIndexBack } from './commits'
import { type MergeRecord, recordFolder, writeRecord } from './record'
import type { Site } from './site'
import { copyIndex, treeOnDisk, unsignedCommit } from './trial-store'

const AS_IT_IS = { verbatimSymlinks: true }

/** Keeps what was staged from being collected while no index names it. */
function stagedRef(site: Site): string {
  return `refs/coppice/staged/${path.basename(recordFolder(site))}`
}

/** A file or a link, and not one that is reached through a link. */
async function isOwnFile(file: string): Promise<boolean> {
  const stats = await lstat(file).catch(() => null)
  return stats !== null && !stats.isDirectory() && (await realpath(path.dirname(file))) === path.dirname(file)
}

async function removeFile({ top }: Site, name: string): Promise<void> {
  if (!(await isOwnFile(path.join(top, name)))) return
  await rm(path.join(top, name))
  // Only an empty folder can be removed this way.
  for (const folder of foldersAbove(name).reverse())
    await rmdir(path.join(top, folder)).catch(() => undefined)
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

/** Copies the index and these files byte for byte. A commit would lose line endings and what filters drop. */
export async function saveWayBack(
  site: Site,
  facts: Pick<MergeRecord, 'goal' | 'method' | 'head' | 'baseCommit' | 'ignored'>,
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
  const files = await mapSideBySide(
    [...[...new Set([...paths, ...assumed])].entries()],
    async ([place, name]) => {
      const existed = await isOwnFile(path.join(top, name))
      if (existed) await cp(path.join(top, name), path.join(folder, `${place}`), AS_IT_IS)
      return { path: name, existed }
    },
  )
  await copyIndex(path.join(site.gitDirectory, 'index'), path.join(folder, 'index'))
  await git(['update-ref', stagedRef(site), (await git(['write-tree'])).trim()])

  const record = { version: 1 as const, top, ...facts, branch: await branchOf(site), files, conflicts: null }
  await writeRecord(site, record)
  return record
}

export async function dropWayBack(site: Site): Promise<void> {
  await rm(path.join(recordFolder(site), 'merge.json'), { force: true })
  await site.git(['update-ref', '-d', stagedRef(site)])
  await rm(recordFolder(site), { recursive: true, force: true })
}

/** Nobody can tell the user's edits from a check's, so what going back discards is put in a loose commit. */
async function setAside(site: Site): Promise<string | undefined> {
  const tree = await treeOnDisk(site, path.join(recordFolder(site), 'latest-index'))
  if (tree === (await idOf(site.git, 'HEAD^{tree}'))) return undefined
  return (await unsignedCommit(site.git, tree, 'HEAD')).slice(0, 12)
}

/** Puts the branch, the index and the files back. It can be repeated after a crash. */
export async function goBack(site: Site, record: MergeRecord): Promise<string | undefined> {
  const { top, git } = site
  const folder = recordFolder(site)
  const aside = await setAside(site)
  await writeRecord(site, { ...record, conflicts: null })

  if (await stateFile(site, 'rebase-merge/onto')) {
    await git(['rebase', '--quit'])
    await git(['update-ref', '-d', 'REBASE_HEAD'])
    if (record.branch) await git(['symbolic-ref', 'HEAD', record.branch])
  }
  // A reset deletes what is staged, and someone may have staged a file that used to be ignored.
  const staged = fieldsOf(await git(['ls-files', '-z'])).filter(isAmong(record.ignored))
  if (staged.length > 0)
    await git(['update-index', '--force-remove', '-z', '--stdin'], { input: staged.join('\0') })
  await git(['reset', '--quiet', '--hard', '--no-recurse-submodules', record.head])

  for (const file of record.files) if (!file.existed) await removeFile(site, file.path)
  for (const [place, file] of record.files.entries()) {
    if (!file.existed) continue
    const target = path.join(top, file.path)
    await mkdir(path.dirname(target), { recursive: true })
    await rm(target, { force: true })
    await cp(path.join(folder, `${place}`), target, AS_IT_IS)
  }
  const saved = new Set(record.files.flatMap((file) => (file.existed ? file.path : [])))
  for (const file of await newFiles(site, record)) if (!saved.has(file)) await removeFile(site, file)

  await putIndexBack(site, path.join(folder, 'index'))
  await git(['update-index', '-q', '--refresh'], { expected: [1] })
  await dropWayBack(site)
  return aside
}
