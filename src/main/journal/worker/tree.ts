import path from 'node:path'

/** Linux stamps files from a clock that moves every 10 ms at worst, and Windows every 16 ms. */
const TICK_MS = 40
/** FAT counts in steps of two seconds. */
const COARSE_TICK_MS = 2500

/** The fields of `lstat` that show a change. */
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
  /** The file was read so soon after a write that another write could leave the same stamp. */
  isRacy: boolean
  /** The file's position in the stat workers' list, or -1. */
  slot: number
}

export interface Folder extends Stamp {
  kind: 'folder'
  /** Every name in the folder, so a name that is missing here did not exist. */
  children: Map<string, TreeNode>
  /** The names may have changed even if the stamp has not. */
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
  /** The names in the folder, unless the folder was not listed. */
  names: ReadonlySet<string> | undefined
  /** The names may have changed even if the stamp has not. */
  isRacy: boolean
  /** The entries that were scanned because git tracks them. `undefined` stands for an entry that did not exist. */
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

export function copyStamp({ mode, size, ino, mtimeMs, ctimeMs }: Stamp): Stamp {
  return { mode, size, ino, mtimeMs, ctimeMs }
}

/** A stamp as manifests and saved scans store it. */
export type PackedStamp = [mode: number, size: number, ino: number, mtimeMs: number, ctimeMs: number]

export function packStamp({ mode, size, ino, mtimeMs, ctimeMs }: Stamp): PackedStamp {
  return [mode, size, ino, mtimeMs, ctimeMs]
}

export function unpackStamp([mode, size, ino, mtimeMs, ctimeMs]: PackedStamp): Stamp {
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

/** Whether the scan knows what lies under `name`. For a missing folder, the answer is yes: nothing. */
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

/** A backup by hard link changes the file's `ctime`, so `ctime` is not compared. */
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
