import type { Gap } from '#contract/journal'
import { isReplaceable } from './ignore-rules'
import { hasSameStamp, isInSight, isLeaf, type TreeNode, type Uncovered } from './tree'

const MAX_GAPS = 50

function gapReason(hidden: Uncovered, before?: TreeNode, after?: TreeNode): Gap['reason'] | null {
  if (hidden.kind === 'special') {
    // Pipes and sockets come and go, and hold nothing that could be lost.
    return [before, after].every((node) => !node || node.kind === 'special') ? null : 'unreadable'
  }
  // A folder that was covered on one side only may have changed anywhere inside.
  const isComparable = before && after && before.kind !== 'folder' && after.kind !== 'folder'
  return isComparable && hasSameStamp(before, after) ? null : hidden.kind
}

/** `undefined` where they are not known. */
function namesIn(node: TreeNode | undefined): ReadonlySet<string> | undefined {
  if (node?.kind === 'ignored-folder') return node.names
  return new Set(node?.kind === 'folder' ? node.children.keys() : [])
}

function hasLostData(path: string, before?: TreeNode, after?: TreeNode): boolean {
  if (before?.kind === 'large' || before?.kind === 'unreadable') return !after
  if (before?.kind !== 'ignored-folder' && before?.kind !== 'folder') return false
  if (isReplaceable(path) || after?.kind === 'unreadable') return false
  const [old, now] = [namesIn(before), namesIn(after)]
  if (!old || !now) return !after || !hasSameStamp(before, after)
  const isRecorded = (name: string): boolean =>
    before.kind === 'ignored-folder' && isLeaf(before.tracked.get(name)) && isInSight(after, name)
  return old !== now && [...old].some((name) => !now.has(name) && !isRecorded(name))
}

/** For a path that is `hidden` on at least one side. `null` where it shows no change. */
export function gapAt(path: string, hidden: Uncovered, before?: TreeNode, after?: TreeNode): Gap | null {
  const reason = gapReason(hidden, before, after)
  if (!reason) return null
  return { reason, path, ...(hasLostData(path, before, after) && { lost: true }) }
}

function weightOf({ lost, reason }: Gap): number {
  return lost ? 2 : Number(reason === 'repository')
}

/** Those that undo must know of come first, so that they are never among the ones left out. */
export function bounded(gaps: readonly Gap[]): Gap[] {
  const sorted = [...gaps].sort((one, other) => weightOf(other) - weightOf(one))
  const last = sorted[MAX_GAPS - 1]
  if (!last || sorted.length === MAX_GAPS) return sorted
  return [...sorted.slice(0, MAX_GAPS - 1), { ...last, detail: `and ${sorted.length - MAX_GAPS} more` }]
}
