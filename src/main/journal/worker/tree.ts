import type { Stats } from 'node:fs'
import path from 'node:path'

/** Linux stamps files from a clock that moves every 10 ms at worst, and Windows every 16 ms. */
const TICK_MS = 40
/** FAT counts in steps of two seconds. */
const COARSE_TICK_MS = 2500

/** What `lstat` says about a path, as far as it shows a change. */
export interface Stamp {
  mode: number
  size: number
  ino: number
  mtimeMs: number
  ctimeMs: number
}

export interface Leaf extends Stamp {
  kind: 'file' | 'link'
  hash: string
  /** It was read so soon after a write that another write could leave the same stamp. */
  isRacy: boolean
  /** Its place in the lookouts' list, or -1. */
  slot: number
}

export interface Folder extends Stamp {
  kind: 'folder'
  /** Every name in the folder, so a name that is missing here did not exist. */
  children: Map<string, TreeNode>
  /** Its stamp does not vouch for its names. */
  isRacy: boolean
  isRepository: boolean
}

/** Something is there, but what it holds is not recorded. */
export interface Opaque extends Stamp {
  kind: 'large' | 'unreadable' | 'special'
}

/** The names in a folder, each with the names below it. */
export type NameTree = ReadonlyMap<string, NameTree>

export interface IgnoredFolder extends Stamp {
  kind: 'ignored-folder'
  /** Its own names, unless they were not listed. */
  names: ReadonlySet<string> | undefined
  /** Its stamp does not vouch for its names. */
  isRacy: boolean
  /** The names that were looked at because git tracks them. `undefined` is one that did not exist. */
  tracked: Map<string, TreeNode | undefined>
}

export type Uncovered = Opaque | IgnoredFolder

/** Snapshots share the nodes that have not changed between them. */
export type TreeNode = Leaf | Folder | Uncovered

export const NO_STAMP: Stamp = { mode: 0, size: 0, ino: 0, mtimeMs: 0, ctimeMs: 0 }

export function leaf(kind: Leaf['kind'], stamp: Stamp, hash: string, isRacy: boolean): Leaf {
  const { mode, size, ino, mtimeMs, ctimeMs } = stamp
  return { kind, mode, size, ino, mtimeMs, ctimeMs, hash, isRacy, slot: -1 }
}

export function copyStamp({ mode, size, ino, mtimeMs, ctimeMs }: Stamp | Stats): Stamp {
  return { mode, size, ino, mtimeMs, ctimeMs }
}

export function uncovered(kind: Opaque['kind'], stamp: Stamp): Opaque {
  return { kind, ...copyStamp(stamp) }
}

export function isLeaf(node: TreeNode | undefined): node is Leaf {
  return node?.kind === 'file' || node?.kind === 'link'
}

export function isUncovered(node: TreeNode | undefined): node is Uncovered {
  return node !== undefined && node.kind !== 'folder' && !isLeaf(node)
}

export function findChild(node: TreeNode | undefined, name: string): TreeNode | undefined {
  if (node?.kind === 'ignored-folder') return node.tracked.get(name)
  return node?.kind === 'folder' ? node.children.get(name) : undefined
}

/** Whether it is known what a folder, or the lack of one, has under a name. */
export function isKnown(node: TreeNode | undefined, name: string): boolean {
  return node?.kind === 'ignored-folder' ? node.tracked.has(name) : !node || node.kind === 'folder'
}

export function hasSameStamp(one: Stamp, other: Stamp): boolean {
  return (
    one.ctimeMs === other.ctimeMs &&
    one.mtimeMs === other.mtimeMs &&
    one.size === other.size &&
    one.ino === other.ino &&
    one.mode === other.mode
  )
}

/** Holding a file by a hard link changes its `ctime`, so that says nothing here. */
export function isSameLargeFile(one: Stamp, other: Stamp): boolean {
  return one.mtimeMs === other.mtimeMs && one.size === other.size && one.ino === other.ino
}

/** `now` must be from before the stamp was read. */
export function isRacy({ mtimeMs, ctimeMs }: Stamp, now: number): boolean {
  const tick = mtimeMs % 1000 === 0 ? COARSE_TICK_MS : TICK_MS
  return ctimeMs > now - tick || Math.abs(now - mtimeMs) < tick
}

/** `path.join` would take a tenth of a scan, and a root is never scanned, so no folder ends in a separator. */
export function childPath(folder: string, name: string): string {
  return folder + path.sep + name
}
