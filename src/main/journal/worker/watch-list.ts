import { childPath, isLeaf, type Leaf, type Stamp, type TreeNode } from './tree'

const FIELDS = ['mode', 'size', 'ino', 'mtimeMs', 'ctimeMs'] as const

/** Files and their stamps, packed so that threads can share them. Objects would take five times the memory in each thread. */
interface WatchList {
  /** The paths in UTF-8, one after another, and where each of them ends. */
  paths: Uint8Array
  ends: Uint32Array
  stamps: Float64Array
}

export interface StatWorkerSetup {
  list: WatchList
  /** Each worker takes every `count`th file, from the end of the list. */
  index: number
  count: number
  /** Holds the number of the scan that is under way, or 0. Shared. */
  round: Int32Array
  /** For each file, the latest scan during which it was seen unchanged. Shared. */
  confirmed: Int32Array
}

export function eachLeaf(at: string, node: TreeNode, visit: (path: string, node: Leaf) => void): void {
  if (isLeaf(node)) visit(at, node)
  if (node.kind === 'folder')
    for (const [name, child] of node.children) eachLeaf(childPath(at, name), child, visit)
}

/** Gives each file its `slot` in the list. */
export function buildWatchList(root: string, tree: TreeNode): WatchList {
  let [count, bytes] = [0, 0]
  eachLeaf(root, tree, (path) => {
    count++
    bytes += Buffer.byteLength(path)
  })

  const paths = Buffer.from(new SharedArrayBuffer(bytes))
  const ends = new Uint32Array(new SharedArrayBuffer(count * Uint32Array.BYTES_PER_ELEMENT))
  const stamps = new Float64Array(
    new SharedArrayBuffer(count * FIELDS.length * Float64Array.BYTES_PER_ELEMENT),
  )
  let [slot, end] = [0, 0]
  eachLeaf(root, tree, (path, node) => {
    for (const [index, field] of FIELDS.entries()) stamps[slot * FIELDS.length + index] = node[field]
    node.slot = slot
    ends[slot++] = end += paths.write(path, end)
  })
  return { paths, ends, stamps }
}

export function pathIn({ paths, ends }: WatchList, slot: number): Buffer {
  const start = ends[slot - 1] ?? 0
  return Buffer.from(paths.buffer, start, (ends[slot] ?? start) - start)
}

export function isStampIn({ stamps }: WatchList, slot: number, stamp: Stamp): boolean {
  return FIELDS.every((field, index) => stamps[slot * FIELDS.length + index] === stamp[field])
}
