import { lstatSync } from 'node:fs'
import { basename } from 'node:path'
import { type FileState, type Gap, isSameState, type Uncertainty } from '#contract/journal'
import { errorCode } from '../../system/errors'
import { PERMISSION_BITS } from '../../system/storage/file-state'
import { isReplaceable } from '../folder-kinds'
import { NoSpace } from './contents'
import { unlessUnreadable } from './small-files'
import {
  childPath,
  findChild,
  type Folder,
  hasSameStamp,
  isKnown,
  isLeaf,
  isSameLargeFile,
  isUncovered,
  type Leaf,
  type TreeNode,
  type Uncovered,
} from './tree'
import { TooManyPaths } from './walk'

export interface Difference {
  path: string
  before: Leaf | Folder | undefined
  after: Leaf | Folder | undefined
  uncertain?: Uncertainty
}

export function toFileState(node: Leaf | Folder | undefined): FileState {
  if (!node) return null
  const mode = node.mode & PERMISSION_BITS
  if (node.kind === 'folder') return { kind: 'folder', mode }
  return node.kind === 'link' ? { kind: 'link', hash: node.hash } : { kind: 'file', hash: node.hash, mode }
}

function trackedIn(node: TreeNode | undefined): string[] {
  return node?.kind === 'ignored-folder' ? [...node.tracked.keys()] : []
}

/** Parents come before their children. A path that either side does not cover is a gap, never a difference. */
export function differencesBetween(
  root: string,
  earlier: TreeNode | undefined,
  later: TreeNode | undefined,
  isCovered: IsCovered,
): { differences: Difference[]; gaps: Gap[] } {
  const differences: Difference[] = []
  const gaps: Gap[] = []
  const visitHidden = (path: string, hidden: Uncovered, before?: TreeNode, after?: TreeNode): void => {
    const reason = hasOnlyNewCaches(path, before, after) ? null : gapReason(hidden, before, after)
    if (reason)
      gaps.push({ reason, path, ...(hasLostData(path, isCovered, before, after) && { lost: true }) })
    visitTracked(path, before, after)
  }

  /** A file that only one side looked at was neither created nor deleted. */
  const visitTracked = (path: string, before?: TreeNode, after?: TreeNode): void => {
    for (const name of new Set([...trackedIn(before), ...trackedIn(after)])) {
      const [old, now] = [findChild(before, name), findChild(after, name)]
      if (old === now || !isKnown(before, name) || !isKnown(after, name)) continue
      const isFolder = [old, now].every(
        (node) => !node || node.kind === 'folder' || node.kind === 'ignored-folder',
      )
      // The gap of the outermost ignored folder also covers the folders inside.
      if (isFolder) visitTracked(childPath(path, name), old, now)
      else visit(childPath(path, name), old, now)
    }
  }

  const visit = (path: string, before: TreeNode | undefined, after: TreeNode | undefined): void => {
    if (isUncovered(before)) return visitHidden(path, before, before, after)
    if (isUncovered(after)) return visitHidden(path, after, before, after)
    if (!isSameState(toFileState(before), toFileState(after))) differences.push({ path, before, after })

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
  const stats = unlessUnreadable(() => lstatSync(path))
  if (!stats) return false
  const born = stats.birthtimeMs || stats.mtimeMs
  const limit = born % 1000 === 0 ? since - 2000 : since
  return born < limit && (stats.isDirectory() || stats.nlink === 1)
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

const MAX_GAPS = 50

export function errorToGap(error: unknown): Gap {
  if (error instanceof TooManyPaths) return { reason: 'too-many-files' }
  if (error instanceof NoSpace || ['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? ''))
    return { reason: 'no-space' }
  return { reason: 'failed', detail: error instanceof Error ? error.message : String(error) }
}

/** For a path that is `hidden` on at least one side. `null` where it shows no change. */
function gapReason(hidden: Uncovered, before?: TreeNode, after?: TreeNode): Gap['reason'] | null {
  if (hidden.kind === 'special') {
    // Pipes and sockets come and go, and hold nothing that could be lost.
    return [before, after].every((node) => !node || node.kind === 'special') ? null : 'unreadable'
  }
  if (before?.kind === 'large' && after?.kind === 'large')
    return isSameLargeFile(before, after) ? null : 'large'
  // A folder that was covered on one side only may have changed anywhere inside.
  const isComparable = before && after && before.kind !== 'folder' && after.kind !== 'folder'
  return isComparable && hasSameStamp(before, after) ? null : hidden.kind
}

/** Test runners and linters keep their caches in `node_modules`, under names that no package manager uses. */
const PACKAGE_CACHE = /^\.(?!bin$|pnpm|modules|package-lock|yarn|bun|store|deno)/

/** Whether `node_modules` has the same packages as before, none of them replaced. */
function hasOnlyNewCaches(path: string, before?: TreeNode, after?: TreeNode): boolean {
  if (basename(path) !== 'node_modules' || after?.kind !== 'ignored-folder') return false
  if (before && (before.kind !== 'ignored-folder' || before.ino !== after.ino || hasSameStamp(before, after)))
    return false
  const [old, now] = [before, after].map(
    (node) => namesIn(node) && [...(namesIn(node) ?? [])].filter((name) => !PACKAGE_CACHE.test(name)),
  )
  if (!old || !now || old.length !== now.length) return false
  const isOld = (name: string): boolean =>
    (unlessUnreadable(() => lstatSync(childPath(path, name)))?.birthtimeMs || Infinity) <=
    (before?.ctimeMs ?? 0)
  return now.every((name) => namesIn(before)?.has(name) && isOld(name))
}

/** `undefined` where they are not known. */
function namesIn(node: TreeNode | undefined): ReadonlySet<string> | undefined {
  if (node?.kind === 'ignored-folder') return node.names
  return new Set(node?.kind === 'folder' ? node.children.keys() : [])
}

/** Whether another area of the snapshot answers for a path. */
type IsCovered = (path: string) => boolean

function hasLostData(path: string, isCovered: IsCovered, before?: TreeNode, after?: TreeNode): boolean {
  // A file that only grew, such as a log, probably still has its old content.
  if (before?.kind === 'large') return !after || after.ino !== before.ino || after.size <= before.size
  if (before?.kind === 'unreadable') return !after
  if (before?.kind !== 'ignored-folder' && before?.kind !== 'folder') return false
  if (isReplaceable(path) || after?.kind === 'unreadable') return false
  const [old, now] = [namesIn(before), namesIn(after)]
  if (!old || !now) return !after || !hasSameStamp(before, after)
  const isRecorded = (name: string): boolean =>
    before.kind === 'ignored-folder' && isLeaf(before.tracked.get(name)) && isKnown(after, name)
  return (
    old !== now &&
    [...old].some((name) => !now.has(name) && !isRecorded(name) && !isCovered(childPath(path, name)))
  )
}

function rankGap({ lost, reason, path }: Gap): number {
  return lost || !path ? 2 : Number(reason === 'repository')
}

/** The gaps that undo must know of come first, so that those gaps are never left out. */
export function limitGaps(gaps: readonly Gap[]): Gap[] {
  const sorted = [...gaps].sort((one, other) => rankGap(other) - rankGap(one))
  const last = sorted[MAX_GAPS - 1]
  if (!last || sorted.length === MAX_GAPS) return sorted
  return [...sorted.slice(0, MAX_GAPS - 1), { ...last, detail: `and ${sorted.length - MAX_GAPS} more` }]
}
