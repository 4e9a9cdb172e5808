import type { Gap } from '#contract/journal'
import { errorCode } from '../../system/errors'
import { isReplaceable } from '../folder-kinds'
import { NoSpace } from './contents'
import {
  childPath,
  hasSameStamp,
  isInSight,
  isSameLargeFile,
  isLeaf,
  type TreeNode,
  type Uncovered,
} from './tree'
import { TooManyPaths } from './walk'

const MAX_GAPS = 50

export function gapOf(error: unknown): Gap {
  if (error instanceof TooManyPaths) return { reason: 'too-many-files' }
  if (error instanceof NoSpace || ['ENOSPC', 'EDQUOT'].includes(errorCode(error) ?? ''))
    return { reason: 'no-space' }
  return { reason: 'failed', detail: error instanceof Error ? error.message : String(error) }
}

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

/** `undefined` where they are not known. */
function namesIn(node: TreeNode | undefined): ReadonlySet<string> | undefined {
  if (node?.kind === 'ignored-folder') return node.names
  return new Set(node?.kind === 'folder' ? node.children.keys() : [])
}

/** Whether another area of the snapshot answers for a path. */
export type IsCovered = (path: string) => boolean

function hasLostData(path: string, isCovered: IsCovered, before?: TreeNode, after?: TreeNode): boolean {
  // A file that only grew, such as a log, probably still has its old content.
  if (before?.kind === 'large') return !after || after.ino !== before.ino || after.size <= before.size
  if (before?.kind === 'unreadable') return !after
  if (before?.kind !== 'ignored-folder' && before?.kind !== 'folder') return false
  if (isReplaceable(path) || after?.kind === 'unreadable') return false
  const [old, now] = [namesIn(before), namesIn(after)]
  if (!old || !now) return !after || !hasSameStamp(before, after)
  const isRecorded = (name: string): boolean =>
    before.kind === 'ignored-folder' && isLeaf(before.tracked.get(name)) && isInSight(after, name)
  return (
    old !== now &&
    [...old].some((name) => !now.has(name) && !isRecorded(name) && !isCovered(childPath(path, name)))
  )
}

/** For a path that is `hidden` on at least one side. `null` where it shows no change. */
export function gapAt(
  path: string,
  hidden: Uncovered,
  isCovered: IsCovered,
  before?: TreeNode,
  after?: TreeNode,
): Gap | null {
  const reason = gapReason(hidden, before, after)
  if (!reason) return null
  return { reason, path, ...(hasLostData(path, isCovered, before, after) && { lost: true }) }
}

function weightOf({ lost, reason, path }: Gap): number {
  return lost || !path ? 2 : Number(reason === 'repository')
}

/** Those that undo must know of come first, so that they are never among the ones left out. */
export function bounded(gaps: readonly Gap[]): Gap[] {
  const sorted = [...gaps].sort((one, other) => weightOf(other) - weightOf(one))
  const last = sorted[MAX_GAPS - 1]
  if (!last || sorted.length === MAX_GAPS) return sorted
  return [...sorted.slice(0, MAX_GAPS - 1), { ...last, detail: `and ${sorted.length - MAX_GAPS} more` }]
}
