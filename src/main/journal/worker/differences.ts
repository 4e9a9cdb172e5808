import { lstatSync } from 'node:fs'
import { type FileState, type Gap, isSameState, type Uncertainty } from '#contract/journal'
import { PERMISSION_BITS } from '../../system/storage/file-state'
import { gapAt, type IsCovered } from './gaps'
import {
  childPath,
  type Folder,
  isInSight,
  isLeaf,
  isUncovered,
  type Leaf,
  type TreeNode,
  type Uncovered,
} from './tree'

export interface Difference {
  path: string
  before: Leaf | Folder | undefined
  after: Leaf | Folder | undefined
  uncertain?: Uncertainty
}

export function stateOf(node: Leaf | Folder | undefined): FileState {
  if (!node) return null
  const mode = node.mode & PERMISSION_BITS
  if (node.kind === 'folder') return { kind: 'folder', mode }
  return node.kind === 'link' ? { kind: 'link', hash: node.hash } : { kind: 'file', hash: node.hash, mode }
}

export function childOf(node: TreeNode | undefined, name: string): TreeNode | undefined {
  if (node?.kind === 'ignored-folder') return node.tracked.get(name)
  return node?.kind === 'folder' ? node.children.get(name) : undefined
}

function trackedIn(node: TreeNode | undefined): string[] {
  return node?.kind === 'ignored-folder' ? [...node.tracked.keys()] : []
}

/** Parents come before their children. What either side does not cover is a gap, never a difference. */
export function differencesBetween(
  root: string,
  earlier: TreeNode | undefined,
  later: TreeNode | undefined,
  isCovered: IsCovered,
): { differences: Difference[]; gaps: Gap[] } {
  const differences: Difference[] = []
  const gaps: Gap[] = []
  const visitHidden = (path: string, hidden: Uncovered, before?: TreeNode, after?: TreeNode): void => {
    const gap = gapAt(path, hidden, isCovered, before, after)
    if (gap) gaps.push(gap)
    visitTracked(path, before, after)
  }

  /** A file that only one side looked at was neither created nor deleted. */
  const visitTracked = (path: string, before?: TreeNode, after?: TreeNode): void => {
    for (const name of new Set([...trackedIn(before), ...trackedIn(after)])) {
      const [old, now] = [childOf(before, name), childOf(after, name)]
      if (old === now || !isInSight(before, name) || !isInSight(after, name)) continue
      const isFolder = [old, now].every(
        (node) => !node || node.kind === 'folder' || node.kind === 'ignored-folder',
      )
      // The gap of the outermost ignored folder speaks for those inside it.
      if (isFolder) visitTracked(childPath(path, name), old, now)
      else visit(childPath(path, name), old, now)
    }
  }

  const visit = (path: string, before: TreeNode | undefined, after: TreeNode | undefined): void => {
    if (isUncovered(before)) return visitHidden(path, before, before, after)
    if (isUncovered(after)) return visitHidden(path, after, before, after)
    if (!isSameState(stateOf(before), stateOf(after))) differences.push({ path, before, after })

    const old = before?.kind === 'folder' ? before.children : undefined
    const now = after?.kind === 'folder' ? after.children : undefined
    for (const [name, node] of old ?? []) {
      if (node !== now?.get(name)) visit(childPath(path, name), node, now?.get(name))
    }
    for (const [name, node] of now ?? []) if (!old?.has(name)) visit(childPath(path, name), undefined, node)
  }
  if (earlier !== later) visit(root, earlier, later)
  return { differences, gaps }
}

/** Whether a path is older than `since` and has no other name. */
function isOnlyCopyFromBefore(path: string, since: number): boolean {
  try {
    const stats = lstatSync(path)
    const born = stats.birthtimeMs || stats.mtimeMs
    const limit = born % 1000 === 0 ? since - 2000 : since
    return born < limit && (stats.isDirectory() || stats.nlink === 1)
  } catch {
    return false
  }
}

/** Marks what came from a place that is not recorded, since undo could not put it back there. */
export function markMovedIn(differences: readonly Difference[], since: number): void {
  const recorded = new Set<string | number>()
  for (const { before } of differences) {
    if (before?.ino) recorded.add(before.ino)
    if (isLeaf(before)) recorded.add(before.hash)
  }
  for (const difference of differences) {
    const { path, after } = difference
    if (!after || recorded.has(after.ino) || (isLeaf(after) && recorded.has(after.hash))) continue
    if (isOnlyCopyFromBefore(path, since)) difference.uncertain = 'moved-in'
  }
}
