import path from 'node:path'
import { isAsStored, readIndex, type GitIndex, type Tracked } from '../git-index'
import { entriesOf, entryAt, isUnder, placeAt } from '../../system/fs/probe'
import type { Checkout } from '../../git/find-repositories'

/** Past these, opening a folder for git would cost more than it is worth, and it stays closed. */
const MAX_TRACKED = 2000
const MAX_LEFT = 200

export interface TrackedIn<Repository> {
  checkout: Repository
  index: GitIndex | null
  /** Every path in this checkout, with the tracked files at or under it. */
  tracked: Map<string, Tracked[]>
}

/** Sorts real paths by the innermost checkout that holds them. */
export function trackedAmong<Repository extends Checkout>(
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
      return { checkout, index, tracked: index?.within(own) ?? new Map(own.map((one) => [one, []])) }
    }),
  )
}

/**
 * The denied paths less the files that git tracks. A hidden one must also be just as git stored it: git
 * would otherwise copy what is secret into its objects, which every command can read.
 */
export async function withoutTracked(
  paths: readonly string[],
  checkouts: readonly Checkout[],
  denial: 'hidden' | 'read',
): Promise<string[]> {
  const left = new Map<string, string[]>()
  for (const { tracked } of await trackedAmong(paths, checkouts)) {
    for (const [target, files] of tracked) {
      if (files.length === 0 || (await placeAt(target))?.path !== target) continue
      if (denial === 'hidden' && files.length > MAX_TRACKED) continue
      const open = new Set<string>()
      for (const file of files) if (denial === 'read' || (await isAsStored(file))) open.add(file.path)
      const rest = await restOf(target, open)
      if (rest.length <= MAX_LEFT) left.set(target, rest)
    }
  }
  return paths.flatMap((target) => left.get(target) ?? target)
}

async function restOf(top: string, open: ReadonlySet<string>): Promise<string[]> {
  const folders = new Set<string>()
  for (let folder of open) while (folder.length > top.length) folders.add((folder = path.dirname(folder)))

  async function visit(target: string, isFolder: boolean): Promise<string[]> {
    if (!isFolder) return open.has(target) ? [] : [target]
    if (!folders.has(target)) return [target]
    const entries = (await entriesOf(target)).filter((entry) => !entry.isSymbolicLink())
    const below = entries.map((entry) => visit(path.join(target, entry.name), entry.isDirectory()))
    return (await Promise.all(below)).flat()
  }
  return visit(top, (await entryAt(top))?.isDirectory() ?? false)
}
