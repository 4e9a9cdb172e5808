import { isUtf8 } from 'node:buffer'
import path from 'node:path'
import { pathsInIndex } from '../../git/index-file'
import { countLeading } from '../../system/binary-search'
import type { Repository } from './repository'
import { readRegular, statOrNothing } from './small-files'
import { hasSameStamp, type NameTree, type Stamp, stampOf } from './tree'

const MAX_INDEX_BYTES = 64 * 1024 * 1024
/** More than this is a dependency folder that has been committed, and would slow every scan. */
const MAX_FILES_IN_FOLDER = 5000
/** An index is not to be trusted: these would lead out of the folder or into a `.git`. */
const UNSAFE_NAME = /^(?:\.{0,2}|\.git)$|\\/i

export const NO_NAMES: NameTree = new Map()

interface Index {
  stamp: Stamp
  paths: string[]
  folders: Map<string, NameTree>
}

function readPaths(file: string, head: string): string[] {
  // Before the first commit nothing but the configuration tells which hash is in use.
  for (const hashBytes of head.length === 64 ? [32] : [20, 32]) {
    try {
      return pathsInIndex(readRegular(file, MAX_INDEX_BYTES).content, hashBytes).map(([name]) => name)
    } catch {
      // The folder is then ignored as a whole.
    }
  }
  return []
}

function namesUnder(sorted: readonly string[], relative: string): NameTree {
  const folder = Buffer.from(relative.replaceAll(path.sep, '/')).toString('latin1')
  const firstFrom = (least: string): number => countLeading(sorted, (name) => name < least)
  // `0` is the character after `/`.
  const [start, end] = [firstFrom(`${folder}/`), firstFrom(`${folder}0`)]
  if (end <= start || end - start > MAX_FILES_IN_FOLDER) return NO_NAMES

  type Branch = Map<string, Branch>
  const tree: Branch = new Map()
  for (const entry of sorted.slice(start, end)) {
    const bytes = Buffer.from(entry.slice(folder.length + 1), 'latin1')
    const names = bytes.toString().split('/')
    if (!isUtf8(bytes) || names.some((name) => UNSAFE_NAME.test(name))) continue
    let branch = tree
    for (const name of names) {
      const next: Branch = branch.get(name) ?? new Map()
      branch.set(name, next)
      branch = next
    }
  }
  return tree
}

/** What git tracks inside ignored folders. An index is read only when asked about, and once for each change. */
export class TrackedFiles {
  readonly #indexes = new Map<string, Index>()

  within(folder: string, { top, own, head }: Repository): NameTree {
    const file = path.join(own, 'index')
    const stats = statOrNothing(file)
    if (!stats) return NO_NAMES
    let index = this.#indexes.get(top)
    if (!index || !hasSameStamp(index.stamp, stats)) {
      index = { stamp: stampOf(stats), paths: readPaths(file, head), folders: new Map() }
      this.#indexes.set(top, index)
    }
    const names = index.folders.get(folder) ?? namesUnder(index.paths, path.relative(top, folder))
    index.folders.set(folder, names)
    return names
  }
}
