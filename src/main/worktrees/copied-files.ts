// What a new worktree gets from the checkout that it starts from: included ignored files, and uncommitted changes.
import { lstat, readFile, readlink } from 'node:fs/promises'
import path from 'node:path'
import ignore from 'ignore'
import { CommandError } from '#contract/errors'
import { applyUncommitted } from '../git/diff'
import { type Git, GitError, inFolder } from '../git/git'
import { selectIgnored } from '../git/ls-files'
import { listDiskVersions, listStagedVersions, markIntended, stageEntries } from '../git/staging'
import type { CheckoutStatus } from '../git/status'
import { mapConcurrently } from '../system/concurrency'
import { unlessMissing } from '../system/errors'
import { isInside, shownPath } from '../system/fs/paths'
import { logged, loggedUnlessMissing } from '../system/log'
import { decodeText, REPLACEMENT } from '../workspace/text/text'
import { clearPaths, type FileEntry, isBlocked, readEntry, writeFileSet } from './file-set'
import { exists, type FoundFile, GARBLED, sumSizes, walk } from './files'

const LIST_NAME = '.worktreeinclude'
const DEFAULT_PATTERNS = ['.env*']
const MAX_COPIED_MB = 500
const MAX_COPIED_FILES = 10_000

/** Folders that tools fill. They are searched only when a pattern names them. */
const GENERATED = new Set(
  'node_modules .venv venv __pycache__ .tox vendor Pods target build dist out .next .nuxt .gradle .cache'.split(
    ' ',
  ),
)

interface IncludeList {
  /** The folder of the list, relative to the top: empty, or ending in `/`. */
  prefix: string
  patterns: string[]
}

async function readList(top: string, folder: string): Promise<IncludeList[]> {
  const file = path.join(folder, LIST_NAME)
  const bytes = await unlessMissing(readFile(file))
  if (!bytes) return []
  const decoded = decodeText(bytes)
  if (!decoded) throw new CommandError('file-not-utf8', file)
  const lines = decoded.text.normalize('NFC').split(/\r\n|\r|\n/)
  const patterns = lines.map((line) => line.replace(/(?<!\\)\s+$/, '')).filter((line) => /^[^#]/.test(line))
  if (patterns.some((line) => line.includes(REPLACEMENT))) throw new CommandError('file-not-utf8', file)
  return [{ prefix: folder === top ? '' : `${shownPath(top, folder)}/`, patterns }]
}

/** The files among a checkout's ignored paths that `.worktreeinclude` names, at its top or in the project folder. */
export async function findIncluded(
  top: string,
  root: string,
  ignored: readonly string[],
): Promise<FoundFile[]> {
  const read = (await Promise.all([...new Set([top, root])].map((folder) => readList(top, folder)))).flat()
  const lists = read.length > 0 ? read : [{ prefix: '', patterns: DEFAULT_PATTERNS }]
  const matchers = lists.map(({ prefix, patterns }) => {
    const rules = ignore({ ignorecase: false, allowRelativePaths: true }).add(patterns)
    return (file: string): boolean =>
      file.startsWith(prefix) && rules.ignores(file.slice(prefix.length).normalize('NFC'))
  })
  const matches = (file: string): boolean => matchers.some((matcher) => matcher(file))
  const wanted = lists.flatMap(({ patterns }) => patterns).filter((pattern) => !pattern.startsWith('!'))
  const named = new Set(wanted.flatMap((pattern) => pattern.split('/')))

  const enters = async (folder: string): Promise<boolean> => {
    const name = path.posix.basename(folder)
    if (named.has(name)) return true
    if (name === '.git' || (GENERATED.has(name) && !matches(`${folder}/`))) return false
    // `.env` is also a common name for a Python environment, which works only where it was made.
    const holds = (marker: string): Promise<boolean> =>
      exists(path.join(top, folder, marker)).catch(
        (error: unknown) => logged('look into an ignored folder')(error) ?? true,
      )
    return !(await holds('pyvenv.cfg')) && !(await holds('.git'))
  }
  const found = await mapConcurrently(ignored, async (entry): Promise<FoundFile[]> => {
    if (entry.endsWith('/')) {
      const folder = entry.slice(0, -1)
      return (await enters(folder)) ? walk(top, enters, folder) : []
    }
    return matches(entry) ? [{ path: entry, stats: await unlessMissing(lstat(path.join(top, entry))) }] : []
  })
  return found
    .flat()
    .filter(({ path: file, stats }) => (stats?.isFile() || stats?.isSymbolicLink()) && matches(file))
}

export function requireWithinLimits(included: readonly FoundFile[]): void {
  if (included.length <= MAX_COPIED_FILES && sumSizes(included) <= MAX_COPIED_MB * 1024 * 1024) return
  throw new CommandError('too-much-to-copy', `${MAX_COPIED_MB} MB / ${MAX_COPIED_FILES}`)
}

/** Gives the paths that it copied. A file that the new checkout does not ignore stays out, or it would be committed. */
export async function copyIncluded(
  git: Git,
  from: string,
  to: string,
  included: readonly FoundFile[],
): Promise<string[]> {
  const isFree = await mapConcurrently(
    included,
    async ({ path: file }) => !(await isBlocked(to, file)) && !(await exists(path.join(to, file))),
  )
  const free = included.filter((_found, index) => isFree[index])
  if (free.length === 0) return []
  const names = free.map((found) => found.path)
  const ignored = await selectIgnored(inFolder(git, to), names)

  const entries: FileEntry[] = []
  for (const { path: file, stats } of free) {
    if (!stats || !ignored.has(file)) continue
    const source = path.join(from, file)
    const linked = stats.isSymbolicLink() ? path.resolve(path.dirname(source), await readlink(source)) : null
    // A relative link that leaves the checkout would dangle in the new place.
    if (linked && !isInside(from, linked)) entries.push({ path: file, kind: 'link', target: linked })
    else entries.push(await readEntry(file, source, stats))
  }
  await writeFileSet(to, entries)
  return entries.map((entry) => entry.path)
}

interface Transfer {
  /** Runs at `from`. */
  git: Git
  /** The tops of the two checkouts. The first is only read. */
  from: string
  to: string
  status: CheckoutStatus
}

function cannotTake(cause: string): CommandError {
  return new CommandError(
    'git-failed',
    `The uncommitted changes cannot be taken along. Start without them.\n${cause}`,
  )
}

async function haveSameContent(one: string, other: string): Promise<boolean> {
  const [first, second] = await Promise.all(
    [one, other].map((file) => readFile(file).catch(loggedUnlessMissing('compare a file to take along'))),
  )
  return !!first && !!second && first.equals(second)
}

async function copyPaths({ from, to }: Transfer, files: readonly string[]): Promise<void> {
  const entries: FileEntry[] = []
  for (const file of new Set(files)) {
    const source = path.join(from, file)
    const stats = (await isBlocked(from, file)) ? null : await unlessMissing(lstat(source))
    if (!stats && file.includes(GARBLED)) throw cannotTake(`The name of ${file} is not UTF-8.`)
    if (!stats) continue
    if (await isBlocked(to, file))
      throw cannotTake(`The starting point has a file in place of the folder of ${file}.`)
    const target = path.join(to, file)
    if (stats.isDirectory() || !(await exists(target))) entries.push(await readEntry(file, source, stats))
    else if (!(await haveSameContent(source, target)))
      throw cannotTake(`The starting point has another ${file}.`)
  }
  await writeFileSet(to, entries)
}

async function readVersions(git: Git, files: string[]): Promise<Record<string, string[]>> {
  const [onDisk, staged] = [await listDiskVersions(git, files), await listStagedVersions(git)]
  return Object.fromEntries(files.map((file) => [file, [onDisk.get(file) ?? '', staged.get(file) ?? '']]))
}

/**
 * Copies the staged, unstaged and untracked changes into a new checkout, and gives the versions that it took.
 * Nested repositories stay behind.
 */
export async function takeChanges(
  transfer: Transfer,
  isSameCommit: boolean,
): Promise<Record<string, string[]>> {
  const { git, to, status } = transfer
  const target = inFolder(git, to)
  if (status.conflicted.length > 0) throw cannotTake(`${status.conflicted[0]} has an unresolved conflict.`)
  const untracked = status.untracked.filter((file) => !file.endsWith('/'))
  const all = [...status.changed, ...untracked]
  // Read first, so that an edit made during the copying never counts as taken.
  const taken = await readVersions(git, all).catch(logged('read the versions of the files to take along'))
  if (isSameCommit) {
    await clearPaths(to, status.changed)
    await copyPaths(transfer, all)
    await stageEntries(target, status.staged)
  } else {
    await applyUncommitted(git, target).catch((error: unknown) => {
      throw error instanceof GitError ? cannotTake(error.message) : error
    })
    await copyPaths(transfer, untracked)
  }
  await markIntended(target, status.intended)
  return taken ?? {}
}
