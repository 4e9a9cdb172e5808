import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { ArchivePreview } from '#contract/worktrees'
import { inFolder } from '../git/git'
import { isMidOperation } from '../git/head'
import { listFiltered, listIndex, SUBMODULE_MODE, type TrackedFile } from '../git/ls-files'
import { type CheckoutStatus, readCheckoutStatus } from '../git/status'
import { foldersAbove } from '../system/fs/paths'
import { findIncluded } from './copied-files'
import { type FoundFile, sumSizes, walk } from './files'
import type { LinkedCheckout, Repository } from './repository'
import { listIgnoredIfSaved, listUnpushedModules, selectRepositories } from './submodules'

const MB = 1024 * 1024
/** For all that must be saved. */
const MAX_SAVED_BYTES = 2048 * MB
/** For the other ignored files together. */
const MAX_IGNORED_BYTES = 200 * MB
const MAX_IGNORED_FILES = 5000

/** What is in a worktree that a checkout of its HEAD would not bring back. */
export interface Survey extends Pick<ArchivePreview, 'dropped' | 'obstacles'> {
  status: CheckoutStatus
  tracked: TrackedFile[]
  /** All that is there, and the part of it to save. */
  found: FoundFile[]
  saved: FoundFile[]
  /** The submodules that are initialised. */
  submodules: string[]
}

const withoutSlash = (file: string): string => file.replace(/\/$/, '')

/** The outermost of `roots` that is the path or holds it. */
function findRoot(file: string, roots: ReadonlySet<string>): string | undefined {
  for (let end = file.indexOf('/'); end !== -1; end = file.indexOf('/', end + 1)) {
    if (roots.has(file.slice(0, end))) return file.slice(0, end)
  }
  return roots.has(file) ? file : undefined
}

/** Keeps whole ignored files and folders, smallest first, while they fit. */
function fitIgnored(groups: ReadonlyMap<string, FoundFile[]>): Pick<Survey, 'saved' | 'dropped'> {
  const sized = [...groups].map(([root, found]) => ({ root, found, bytes: sumSizes(found) }))
  const kept: FoundFile[][] = []
  const dropped: Survey['dropped'] = []
  let [bytesLeft, filesLeft] = [MAX_IGNORED_BYTES, MAX_IGNORED_FILES]
  for (const { root, found, bytes } of sized.toSorted((one, other) => one.bytes - other.bytes)) {
    const isInstalled = path.posix.basename(root) === 'node_modules' && found[0]?.stats?.isDirectory()
    if (isInstalled || bytes > bytesLeft || found.length > filesLeft) dropped.push({ path: root, bytes })
    else {
      kept.push(found)
      bytesLeft -= bytes
      filesLeft -= found.length
    }
  }
  return { saved: kept.flat(), dropped: dropped.toReversed() }
}

/** The tracked files that a checkout gives back as they are, and the folders that hold them. */
async function listRestorable(
  { git }: Repository,
  top: string,
  { found, status, tracked }: Pick<Survey, 'found' | 'status' | 'tracked'>,
): Promise<Set<string>> {
  const doubtful = new Set([...status.changed, ...(await listFiltered(inFolder(git, top)))])
  const statsByPath = new Map(found.map((one) => [one.path, one.stats]))
  const usualMode = (await lstat(path.join(top, '.git'))).mode & 0o666
  const folderMode = (await lstat(top)).mode
  const paths = new Set<string>()
  for (const { path: file, mode, isAssumedUnchanged, isSkipped } of tracked) {
    const stats = statsByPath.get(file)
    const isHiddenFromStatus = isAssumedUnchanged || isSkipped
    if (stats === undefined || mode === SUBMODULE_MODE || isHiddenFromStatus || doubtful.has(file)) continue
    const hasOwnMode =
      stats?.isFile() &&
      process.platform !== 'win32' &&
      ((stats.mode & 0o666) !== usualMode || (stats.mode & 0o100) > 0 !== (mode === '100755'))
    if (hasOwnMode) continue
    paths.add(file)
    for (const folder of foldersAbove(file))
      if (statsByPath.get(folder)?.mode === folderMode) paths.add(folder)
  }
  return paths
}

/** The survey goes by what is on the disk, so that a file which git does not mention is saved and not lost. */
export async function surveyWorktree(repository: Repository, checkout: LinkedCheckout): Promise<Survey> {
  const { top, directory } = checkout
  const git = inFolder(repository.git, top)
  if (!directory) throw new CommandError('worktree-missing', repository.rootIn(top))
  // The files are looked at first: whatever changes after that is noticed before anything is removed.
  const found = (await walk(top)).filter((one) => one.path !== '.git')
  const [status, tracked] = await Promise.all([readCheckoutStatus(git), listIndex(git)])

  const repositories = selectRepositories(found)
  const submodules = tracked.flatMap((one) =>
    one.mode === SUBMODULE_MODE && repositories.includes(one.path) ? one.path : [],
  )
  const inSubmodules = new Set(submodules)
  const ignored = new Set(status.ignored.map(withoutSlash))
  const unsaved = new Set(status.movedSubmodules)
  for (const folder of repositories) {
    const itsIgnored = await listIgnoredIfSaved(git, path.join(top, folder))
    if (!itsIgnored) unsaved.add(folder)
    else if (findRoot(folder, inSubmodules))
      for (const one of itsIgnored) ignored.add(`${folder}/${withoutSlash(one)}`)
  }
  for (const name of await listUnpushedModules(git, directory)) unsaved.add(name)

  const included = await findIncluded(top, repository.rootIn(top), status.ignored)
  const copied = (await repository.records.find(top))?.copied ?? []
  const always = new Set([...copied, ...included.map((one) => one.path)])
  const known = await listRestorable(repository, top, { found, status, tracked })
  const isTracked = new Set([...status.changed, ...tracked.map((one) => one.path)])
  const { dev } = await lstat(top)
  const required: FoundFile[] = []
  const groups = new Map<string, FoundFile[]>()
  for (const one of found) {
    const { path: file, stats } = one
    // Removing the worktree would empty a drive that is mounted in it.
    if (stats?.isDirectory() && stats.dev !== dev) throw new CommandError('not-archivable', file)
    if (known.has(file)) continue
    if (!stats) throw new CommandError('not-archivable', file)
    // Sockets and pipes hold nothing.
    if (!stats.isFile() && !stats.isDirectory() && !stats.isSymbolicLink()) continue
    const root = always.has(file) || isTracked.has(file) ? undefined : findRoot(file, ignored)
    if (root) (groups.get(root) ?? groups.set(root, []).get(root))?.push(one)
    else if (inSubmodules.has(file) || !findRoot(file, inSubmodules)) required.push(one)
  }
  const { saved: kept, dropped } = fitIgnored(groups)

  const obstacles: Survey['obstacles'] = []
  if (checkout.isLocked) obstacles.push({ kind: 'locked' })
  if (status.conflicted.length > 0 || (await isMidOperation(directory))) obstacles.push({ kind: 'operation' })
  for (const folder of unsaved) obstacles.push({ kind: 'unsaved-repository', path: folder })
  if (sumSizes(required) > MAX_SAVED_BYTES) obstacles.push({ kind: 'too-large' })
  return { status, tracked, found, saved: [...required, ...kept], submodules, dropped, obstacles }
}

/** The first path that has come, gone or changed since the survey. `top` is where the folder is now. */
export async function findChangeSince(
  { found, saved, dropped }: Survey,
  top: string,
): Promise<string | undefined> {
  const holdsSaved = new Set(saved.flatMap((one) => foldersAbove(one.path)))
  const isSaved = new Set(saved.map((one) => one.path))
  const left = new Set(dropped.map((one) => one.path))
  const stamps = (all: readonly FoundFile[]): Map<string, string> =>
    new Map(
      all
        .filter((one) => one.path !== '.git' && (isSaved.has(one.path) || !findRoot(one.path, left)))
        .map(({ path: file, stats }) => [
          file,
          stats?.isDirectory() ? 'folder' : [stats?.mode, stats?.size, stats?.mtimeMs, stats?.ctimeMs].join(),
        ]),
    )
  const before = stamps(found)
  const after = stamps(await walk(top, (folder) => holdsSaved.has(folder) || !findRoot(folder, left)))
  return [...before.keys(), ...after.keys()].find((file) => before.get(file) !== after.get(file))
}
