import path from 'node:path'
import { type FileChange, isSameState, type Uncertainty } from '#contract/journal'
import type { Activity, Written } from './markers'

/** `null` stands for a write whose outcome is not known. */
type Writes = Map<string, (Written | null)[]>

function writesByPath(overlaps: readonly Activity[]): Writes {
  const writes: Writes = new Map()
  for (const { kind, paths, wrote } of overlaps) {
    if (kind !== 'write') continue
    const outcomes = new Map(wrote?.map((written) => [written.path, written]))
    for (const at of paths) writes.set(at, [...(writes.get(at) ?? []), outcomes.get(at) ?? null])
  }
  return writes
}

/** Takes from a change the writes that explain its start or its end, and gives the rest. */
function subtractWrites(change: FileChange, writes: readonly (Written | null)[]): FileChange | null {
  let { before, after } = change
  const unexplained: Written[] = []
  let hasEffect = false
  for (const write of writes) {
    if (write?.before !== undefined && isSameState(write.before, write.after)) continue
    hasEffect = true
    if (!write) continue
    const follows = write.before === undefined || isSameState(write.before, before)
    if (follows && unexplained.length === 0) before = write.after
    else unexplained.push(write)
  }
  for (const write of unexplained.reverse()) {
    if (isSameState(before, after)) break
    if (write.before !== undefined && isSameState(write.after, after)) after = write.before
  }
  if (!hasEffect) return change
  return isSameState(before, after) ? null : { ...change, before, after, uncertain: 'session' }
}

export function foldersAbove(paths: Iterable<string>): Set<string> {
  const folders = new Set<string>()
  for (const at of paths) {
    for (let folder = path.dirname(at); !folders.has(folder); folder = path.dirname(folder))
      folders.add(folder)
  }
  return folders
}

function findUncertainty(own: Activity['kind'], overlaps: readonly Activity[]): Uncertainty | undefined {
  if (own === 'job') return 'job'
  if (overlaps.some(({ kind }) => kind === 'command')) return 'session'
  return overlaps.some(({ kind }) => kind === 'job') ? 'job' : undefined
}

/** Takes Coppice's own writes out of the changes of a command or job, and marks the uncertain changes. */
export function attribute(
  changes: readonly FileChange[],
  own: Activity['kind'],
  overlaps: readonly Activity[],
): FileChange[] {
  const writes = writesByPath(overlaps)
  const parents = foldersAbove(writes.keys())
  const uncertain = findUncertainty(own, overlaps)
  const isBesideUser = overlaps.some(({ kind }) => kind === 'user')
  return changes.flatMap((change) => {
    if (!change.before && change.after?.kind === 'folder' && parents.has(change.path)) return []
    const left = subtractWrites(change, writes.get(change.path) ?? [])
    if (!left) return []
    if (uncertain) return { ...left, uncertain }
    return isBesideUser ? { uncertain: 'user', ...left } : left
  })
}
