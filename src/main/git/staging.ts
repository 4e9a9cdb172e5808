// Commands that write git's index, or files from it. Paths are relative to git's folder, with `/`.
import { copyFile, rm, stat, utimes } from 'node:fs/promises'
import type { IndexEntry } from '#contract/staging'
import { unlessMissing } from '../system/errors'
import { type Git, withEmptyIndex, withVariables } from './git'
import { listIndex } from './ls-files'
import { type FileVersions, hashEmptyTree } from './objects'
import { joinRecords, readLine, runGit, withSettings } from './runner'

export const ABSENT_MODE = '000000'

/** A split index would put its shared half in the user's git directory, and a line ending warning may be fatal. */
const PRIVATE_INDEX = withSettings('core.splitIndex=false', 'core.safecrlf=false')

export interface StagedFile {
  path: string
  /** `ABSENT_MODE` for a deletion. */
  mode: string
  id: string
}

async function runWithPaths(git: Git, args: string[], paths: readonly string[]): Promise<void> {
  if (paths.length > 0) await runGit(git, [...args, '-z', '--stdin'], { input: joinRecords(paths) })
}

async function runWithPathspecs(
  git: Git,
  args: string[],
  pathspecs: readonly string[],
  expected?: number[],
): Promise<void> {
  const fromInput = ['--pathspec-from-file=-', '--pathspec-file-nul']
  await runGit(git, [...args, ...fromInput], { input: joinRecords(pathspecs), expected })
}

export const toPathspec = (file: string): string => `:(literal)${file}`
const toExclusion = (file: string): string => `:(exclude,literal)${file}`

/** Git trusts what an index says about files that are older than the index, so a copy must not look newer. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await unlessMissing(stat(from))
  if (!stats) return rm(to, { force: true })
  await copyFile(from, to)
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000))
}

/** Sets all of these entries, or none. Deletions go first, so that a file can take a folder's place. */
export async function stageEntries(git: Git, files: readonly StagedFile[]): Promise<void> {
  const input = joinRecords(files.map(({ mode, id, path }) => `${mode} ${id}\t${path}`).toSorted())
  if (input) await runGit(git, ['update-index', '-z', '--index-info'], { input })
}

/** The same for versions. An empty version takes the path out of the index. */
export async function stageVersions(git: Git, versions: ReadonlyMap<string, IndexEntry>): Promise<void> {
  if (versions.size === 0) return
  const absent = `${ABSENT_MODE} ${'0'.repeat((await hashEmptyTree(git)).length)}`
  const files = [...versions].map(([path, version]) => {
    const [mode = '', id = ''] = (version || absent).split(' ')
    return { path, mode, id }
  })
  await stageEntries(git, files)
}

/** Git takes a file of another size than it checked out as changed, without reading it. This makes git read it. */
export async function forgetSizes(git: Git, paths: readonly string[]): Promise<void> {
  if (paths.length === 0) return
  const wanted = new Set(paths)
  const files = (await listIndex(git)).filter(({ path }) => wanted.has(path))
  await stageEntries(git, files)
}

export async function refreshIndex(git: Git): Promise<void> {
  await runGit(git, ['update-index', '-q', '--refresh'], { expected: [1] })
}

export function stageFiles(git: Git, paths: readonly string[]): Promise<void> {
  return runWithPaths(git, ['update-index', '--add'], paths)
}

/** Stages every change but those to `excluded`. With `update`, untracked files stay out too. */
export function stageAll(git: Git, scope: 'all' | 'update', excluded: readonly string[]): Promise<void> {
  return runWithPathspecs(git, ['add', `--${scope}`], excluded.map(toExclusion))
}

/** Takes files out of the index, and leaves them on disk. */
export function untrackFiles(git: Git, paths: readonly string[]): Promise<void> {
  return runWithPaths(git, ['update-index', '--force-remove'], paths)
}

/** Sets the index back to HEAD at these pathspecs. */
export function unstage(git: Git, pathspecs: readonly string[]): Promise<void> {
  return runWithPathspecs(git, ['reset', '--quiet'], pathspecs)
}

export function markFiles(
  git: Git,
  mark: 'assume-unchanged' | 'skip-worktree',
  paths: readonly string[],
): Promise<void> {
  return runWithPaths(git, ['update-index', `--${mark}`], paths)
}

/** The files must exist. */
export async function markIntended(git: Git, paths: readonly string[]): Promise<void> {
  if (paths.length > 0)
    await runWithPathspecs(git, ['add', '--intent-to-add', '--force'], paths.map(toPathspec))
}

/** Overwrites these files with their staged versions. */
export function checkOutFiles(git: Git, paths: readonly string[]): Promise<void> {
  return runWithPaths(git, ['checkout-index', '--force', '--index'], paths)
}

/** Fills an empty checkout from its index. */
export async function checkOutIndex(git: Git): Promise<void> {
  await runGit(git, ['checkout-index', '--all', '--index'])
}

/** Resolves a conflict, in the index and on disk, with one side's entry. `null` deletes the file. */
export async function takeSide(
  git: Git,
  file: string,
  entry: Omit<StagedFile, 'path'> | null,
): Promise<void> {
  if (entry) {
    await runGit(git, ['update-index', '--add', '--replace', '--cacheinfo', entry.mode, entry.id, file])
    await checkOutFiles(git, [file])
  } else await runGit(git, ['rm', '--quiet', '--force', '--ignore-unmatch', '--', toPathspec(file)])
}

export function writeTree(git: Git): Promise<string> {
  return readLine(git, ['write-tree'])
}

/** The tree of all on disk that is neither ignored nor excluded. `index` is a private copy of the index. */
export async function writeTreeFromDisk(
  git: Git,
  index: string,
  excluded: readonly string[],
): Promise<string> {
  const own = withVariables(git, { GIT_INDEX_FILE: index })
  const add = [...PRIVATE_INDEX, 'add', '--all', '--ignore-errors']
  await runWithPathspecs(own, add, excluded.map(toExclusion), [1])
  return readLine(own, [...PRIVATE_INDEX, 'write-tree'])
}

export async function listStagedVersions(git: Git): Promise<FileVersions> {
  return new Map((await listIndex(git)).map(({ path, mode, id }) => [path, `${mode} ${id}`]))
}

/** The versions that git would stage for these files. It writes no object, and leaves the index alone. */
export function listDiskVersions(git: Git, paths: readonly string[]): Promise<FileVersions> {
  return withEmptyIndex(git, async (own) => {
    // The modes come from HEAD where the file system has none.
    await runGit(own, [...PRIVATE_INDEX, 'read-tree', 'HEAD'])
    const update = ['update-index', '--add', '--remove', '--replace', '--info-only']
    await runWithPaths(own, [...PRIVATE_INDEX, ...update], paths)
    return listStagedVersions(own)
  })
}
