import { createHash } from 'node:crypto'
import { constants, lstat, readFile } from 'node:fs/promises'
import path from 'node:path'
import { CACHE_FILES } from '#contract/verdict-runs'
import { OTHER_REPOSITORIES, REPLACEABLE } from '../journal/folder-kinds'
import { mapConcurrently } from '../system/concurrency'
import { unlessMissing } from '../system/errors'
import { logError } from '../system/log'
import { runRipgrep } from '../system/process/ripgrep'
import { hashFile, sha256 } from '../system/storage/blobs'

const MAX_FILES = 200_000
const LIST_MS = 20_000
/** A larger file counts by its size and time. */
const MAX_HASHED_BYTES = 16 * 1024 * 1024
const MAX_READ_BYTES = 256 * 1024
/** A file can change again within one tick of the file system's clock, so a recent one is always read. */
const RECENT_MS = 2000
const MAX_REMEMBERED_FOLDERS = 8
const EXECUTABLE = 0o100
const LISTING = ['--files', '--null', '--hidden', '--no-ignore-dot', '--no-ignore-global']
const LEFT_OUT = [
  '.git',
  ...[...REPLACEABLE, ...OTHER_REPOSITORIES].map((name) => `${name}/`),
  ...CACHE_FILES.map((ending) => `*${ending}`),
  // "Always allow" and confirming the checks write these.
  '**/.{costrict,claude}/settings.local.json',
  '**/.{costrict,claude}/.gitignore',
]

interface ListedFile {
  content: string
  changedAt: number
  /** While this stays the same, the file need not be read again. */
  stamp: string | null
}

export interface Listing {
  fingerprint: string
  /** By relative path, with `/`. */
  files: ReadonlyMap<string, ListedFile>
}

/** The latest listing of each folder, oldest first. */
const remembered = new Map<string, Listing>()

async function listPaths(folder: string, options: string[], signal?: AbortSignal): Promise<string[] | null> {
  const paths: string[] = []
  const { timedOut } = await runRipgrep({
    args: [...LISTING, ...options, ...LEFT_OUT.map((glob) => `--glob=!${glob}`)],
    cwd: folder,
    environment: {},
    separator: '\0',
    deadline: performance.now() + LIST_MS,
    signal,
    onRecord: (file) => paths.push(file) <= MAX_FILES,
  })
  return timedOut || paths.length > MAX_FILES ? null : paths.sort()
}

async function isInRepository(folder: string): Promise<boolean> {
  if (await lstat(path.join(folder, '.git')).catch(() => null)) return true
  return path.dirname(folder) !== folder && isInRepository(path.dirname(folder))
}

async function listUnignored(folder: string, signal?: AbortSignal): Promise<string[] | null> {
  const inherited = (await isInRepository(folder)) ? await listPaths(folder, [], signal) : []
  // A folder that the repository around it ignores is a project of its own.
  return inherited?.length === 0
    ? listPaths(folder, ['--no-require-git', '--no-ignore-parent'], signal)
    : inherited
}

/** A stream costs several times as much as one read of a small file. */
async function hashContent(file: string, size: number): Promise<string> {
  if (size > MAX_READ_BYTES) return hashFile(file)
  // The file may have become a pipe, which would wait for a writer.
  return sha256(await readFile(file, { flag: constants.O_RDONLY | (constants.O_NONBLOCK ?? 0) }))
}

async function describeFile(file: string, known: ListedFile | undefined): Promise<ListedFile | null> {
  const stats = await unlessMissing(lstat(file))
  if (!stats?.isFile()) return null
  const { ino, size, mtimeMs, ctimeMs, mode } = stats
  const stamp = `${ino} ${size} ${mtimeMs} ${ctimeMs}`
  if (known?.stamp === stamp) return known
  const isRecent = Date.now() - ctimeMs < RECENT_MS
  const outline = `${size} ${mtimeMs}`
  const hash = size > MAX_HASHED_BYTES ? outline : await hashContent(file, size).catch(() => outline)
  return { content: `${hash} ${mode & EXECUTABLE}`, changedAt: ctimeMs, stamp: isRecent ? null : stamp }
}

/** The files that `.gitignore` does not leave out, with or without git. `undefined` where they cannot be listed. */
export async function listFiles(folder: string, signal?: AbortSignal): Promise<Listing | undefined> {
  try {
    const paths = await listUnignored(folder, signal)
    if (!paths) return undefined
    const known = remembered.get(folder)?.files
    const described = await mapConcurrently(paths, (file) => {
      signal?.throwIfAborted()
      return describeFile(path.join(folder, file), known?.get(file))
    })
    const files = new Map<string, ListedFile>()
    const hash = createHash('sha256')
    for (const [index, file] of paths.entries()) {
      const found = described[index]
      if (!found) continue
      files.set(file, found)
      hash.update(`${file}\0${found.content}\0`)
    }
    const listing = { fingerprint: hash.digest('hex').slice(0, 32), files }
    remembered.delete(folder)
    remembered.set(folder, listing)
    for (const oldest of [...remembered.keys()].slice(0, -MAX_REMEMBERED_FOLDERS)) remembered.delete(oldest)
    return listing
  } catch (error) {
    if (!signal?.aborted) logError('take the fingerprint of a folder', error)
    return undefined
  }
}

/**
 * The same whenever a folder's files have the same content, whatever is committed or ignored. Only changed files are
 * read again. Never rejects: `undefined` where the folder is gone or too large, or the signal aborts.
 */
export async function fingerprintFiles(folder: string, signal?: AbortSignal): Promise<string | undefined> {
  return (await listFiles(folder, signal))?.fingerprint
}
