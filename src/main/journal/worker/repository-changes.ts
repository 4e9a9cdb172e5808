import type { Gap } from '#contract/journal'
import { isInside } from '../../system/fs/paths'
import type { Difference } from './differences'
import type { Repositories, Repository } from './repository'

/** Some file systems give a folder a new birth time as it changes, so the history must have gone too. */
function isReplaced(before: Repository, after: Repository): boolean {
  const hasLostHistory = before.reflogBytes > 0 && after.reflogBytes <= before.reflogBytes
  return before.identity !== after.identity && before.head !== after.head && hasLostHistory
}

function continues(before: Repository, after: Repository): boolean {
  return before.top === after.top && !isReplaced(before, after)
}

/** Renamed, or copied and then deleted. */
function isSameElsewhere(before: Repository, after: Repository): boolean {
  return before.top !== after.top && (before.identity === after.identity || before.head === after.head)
}

/** A gap for each folder whose `.git` came or went, and the folders at either end of a move. */
export function repositoryChanges(
  root: string,
  { before, after }: Repositories,
  hidden: readonly Gap[],
): { gaps: Gap[]; moved: string[] } {
  // One that only went out of sight, or came into it, is still where it was.
  const isInSight = ({ top }: Repository): boolean =>
    isInside(root, top) && !hidden.some(({ path }) => path !== undefined && isInside(path, top))
  const gone = before.filter((old) => !after.some((now) => continues(old, now))).filter(isInSight)
  const come = after.filter((now) => !before.some((old) => continues(old, now))).filter(isInSight)

  const gaps = new Map<string, Gap>(come.map(({ top }) => [top, { reason: 'repository', path: top }]))
  const moved: string[] = []
  for (const old of gone) {
    const successors = come.filter((now) => isSameElsewhere(old, now))
    if (successors.length > 0) moved.push(old.top, ...successors.map(({ top }) => top))
    // The `.git` of a worktree or submodule only points at a history that lies elsewhere.
    const isLost = successors.length === 0 && isInside(old.top, old.common)
    gaps.set(old.top, { reason: 'repository', path: old.top, ...(isLost && { lost: true }) })
  }
  return { gaps: [...gaps.values()], moved }
}

/** Moving the files back would part them from their `.git`. */
export function markMovedRepositories(differences: readonly Difference[], folders: readonly string[]): void {
  for (const difference of differences) {
    if (folders.some((folder) => isInside(folder, difference.path))) difference.uncertain = 'git'
  }
}

/** Marks all in the repository, not only the entry's own paths, since git follows renames as it applies one. */
export function markUnstashed(differences: readonly Difference[], { before, after }: Repositories): void {
  for (const old of before) {
    const now = after.find((other) => continues(old, other))
    if (!now || old.stashes.every((commit) => now.stashes.includes(commit))) continue
    for (const difference of differences) {
      if (isInside(now.top, difference.path)) difference.uncertain = 'stash'
    }
  }
}
