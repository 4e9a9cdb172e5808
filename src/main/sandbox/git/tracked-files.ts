import path from 'node:path'
import { isBlob } from '../../git/blob-id'
import type { Checkout } from '../../git/find-repositories'
import { type IndexedPath, pathsInIndex, STAT_BYTES } from '../../git/index-file'
import { countLeading } from '../../system/binary-search'
import {
  isUnder,
  resolveExisting,
  tryLstat,
  tryReadBytes,
  tryReaddir,
  tryReadFile,
} from '../../system/fs/probe'

/** A tracked file as git last saw it. */
export interface Tracked {
  path: string
  mode: number
  size: number
  seconds: number
  nanoseconds: number
  id: string
}

export interface GitIndex {
  file: string
  inode: number
  modifiedMs: number
  /** The tracked files at or under this path. */
  within(target: string): Tracked[]
  since(seconds: number): Tracked[]
}

/** Reads the index without running git, which the repository could make run a program. */
async function readIndex({ top, own }: Checkout): Promise<GitIndex | null> {
  if (!own) return null
  const file = path.join(own, 'index')
  const read = await tryReadFile(file)
  if (!read) return null
  const { stats, bytes } = read
  // The length of ids is not in the file, but only the right one fits the lengths of the names.
  const idBytes = [20, 32].find((length) => parseIndexPaths(bytes, length, 2))
  const offsets = idBytes && parseIndexPaths(bytes, idBytes, Infinity)
  if (!offsets) return null
  const parseEntry = ([name, at]: IndexedPath): Tracked => ({
    path: path.join(top, Buffer.from(name, 'latin1').toString()),
    seconds: bytes.readUInt32BE(at + 8),
    nanoseconds: bytes.readUInt32BE(at + 12),
    mode: bytes.readUInt32BE(at + 24),
    size: bytes.readUInt32BE(at + 36),
    id: bytes.toString('hex', at + STAT_BYTES, at + STAT_BYTES + idBytes),
  })
  const findUnder = (target: string): Tracked[] => {
    const name = Buffer.from(path.relative(top, target)).toString('latin1')
    return [...between(offsets, name, `${name}\0`), ...between(offsets, `${name}/`, `${name}0`)].map(
      parseEntry,
    )
  }
  return {
    file,
    inode: stats.ino,
    modifiedMs: stats.mtimeMs,
    within: findUnder,
    since: (seconds) => offsets.filter(([, at]) => bytes.readUInt32BE(at + 8) >= seconds).map(parseEntry),
  }
}

/** Whether the file has exactly the bytes that git has stored. */
export async function isAsStored({ path: file, id }: Tracked): Promise<boolean> {
  const bytes = await tryReadBytes(file)
  return bytes !== null && isBlob(bytes, id)
}

/** A command can write the index, and these names become paths. */
function parseIndexPaths(bytes: Buffer, idBytes: number, most: number): IndexedPath[] | null {
  try {
    const paths = pathsInIndex(bytes, idBytes, most)
    return paths.some(([name]) => !name || /(^|\/)\.\.(\/|$)/.test(name)) ? null : paths
  } catch {
    return null
  }
}

function between(offsets: IndexedPath[], from: string, to: string): IndexedPath[] {
  const firstAt = (wanted: string): number => countLeading(offsets, ([name]) => name < wanted)
  return offsets.slice(firstAt(from), firstAt(to)).filter(([name]) => name >= from && name < to)
}

/** Past these limits, opening a folder for git would cost too much, and the folder stays protected. */
const MAX_TRACKED = 2000
const MAX_LEFT = 200

interface TrackedIn<Repository> {
  checkout: Repository
  index: GitIndex | null
  /** Every path in this checkout, with the tracked files at or under it. */
  tracked: Map<string, Tracked[]>
}

/** Sorts real paths by the innermost checkout that holds them. */
export function groupTrackedFiles<Repository extends Checkout>(
  paths: readonly string[],
  checkouts: readonly Repository[],
): Promise<TrackedIn<Repository>[]> {
  const innerFirst = checkouts.toSorted((one, other) => other.top.length - one.top.length)
  const owners = paths.map((target) => innerFirst.find(({ top }) => top !== target && isUnder([top], target)))
  const used = innerFirst.filter((checkout) => owners.includes(checkout))
  return Promise.all(
    used.map(async (checkout) => {
      const own = paths.filter((_, position) => owners[position] === checkout)
      const index = await readIndex(checkout)
      return { checkout, index, tracked: new Map(own.map((one) => [one, index?.within(one) ?? []])) }
    }),
  )
}

/**
 * The denied paths without the files that git tracks. A hidden file must also be exactly as git stored it, or git
 * would copy the secret into its objects, which every command can read.
 */
export async function withoutTracked(
  paths: readonly string[],
  checkouts: readonly Checkout[],
  denial: 'hidden' | 'read',
): Promise<string[]> {
  const left = new Map<string, string[]>()
  for (const { tracked } of await groupTrackedFiles(paths, checkouts)) {
    for (const [target, files] of tracked) {
      if (files.length === 0 || (await resolveExisting(target))?.path !== target) continue
      if (denial === 'hidden' && files.length > MAX_TRACKED) continue
      const open = new Set<string>()
      for (const file of files) if (denial === 'read' || (await isAsStored(file))) open.add(file.path)
      const rest = await listRemainder(target, open)
      if (rest.length <= MAX_LEFT) left.set(target, rest)
    }
  }
  return paths.flatMap((target) => left.get(target) ?? target)
}

async function listRemainder(top: string, open: ReadonlySet<string>): Promise<string[]> {
  const folders = new Set<string>()
  for (let folder of open) while (folder.length > top.length) folders.add((folder = path.dirname(folder)))

  async function visit(target: string, isFolder: boolean): Promise<string[]> {
    if (!isFolder) return open.has(target) ? [] : [target]
    if (!folders.has(target)) return [target]
    const entries = (await tryReaddir(target)).filter((entry) => !entry.isSymbolicLink())
    const below = entries.map((entry) => visit(path.join(target, entry.name), entry.isDirectory()))
    return (await Promise.all(below)).flat()
  }
  return visit(top, (await tryLstat(top))?.isDirectory() ?? false)
}
