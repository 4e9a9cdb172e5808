import { lstat, readFile, readlink } from 'node:fs/promises'
import path from 'node:path'
import ignore from 'ignore'
import { CommandError } from '#contract/errors'
import { type Git, inFolder } from '../git/git'
import { selectIgnored } from '../git/ls-files'
import { mapConcurrently } from '../system/concurrency'
import { unlessMissing } from '../system/errors'
import { isInside, shownPath } from '../system/fs/paths'
import { logged } from '../system/log'
import { decodeText, REPLACEMENT } from '../workspace/text/text'
import { type FileEntry, isBlocked, readEntry, writeFileSet } from './file-set'
import { exists, type FoundFile, sumSizes, walk } from './files'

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
  const ignored = await selectIgnored(
    inFolder(git, to),
    free.map((found) => found.path),
  )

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
