import type { Entry } from '#contract/entries'
import { isSameState } from '#contract/journal'
import { CACHE_FILES } from '#contract/verdict-runs'
import { latest, netChanges } from '../../history/queries'
import { isInside } from '../../system/fs/paths'

/** The entries of the current piece of work, from its first message on. Steering and an open goal carry work on. */
export function listWork(path: readonly Entry[]): readonly Entry[] {
  let start = path.length
  let carriesOn = false
  let hasGoal = false
  for (const [position, entry] of path.entries()) {
    if (entry.type === 'goal' || entry.type === 'goal-end') hasGoal = entry.type === 'goal'
    if (entry.type === 'turn-end') carriesOn = entry.outcome === 'steered'
    if (entry.type === 'user' && (start === path.length || (!carriesOn && !hasGoal))) start = position
  }
  return path.slice(start)
}

/** Whether the work has left a file of the project other than it found it. */
export function hasChangedFiles(work: readonly Entry[], root: string): boolean {
  const own = work.flatMap((entry) =>
    entry.type === 'changes' && !entry.memory
      ? {
          ...entry,
          files: entry.files.filter(
            ({ path, uncertain }) =>
              uncertain !== 'user' && !CACHE_FILES.some((ending) => path.endsWith(ending)),
          ),
        }
      : [],
  )
  return (
    latest(own, 'changes', ({ gaps }) => gaps.some(({ path }) => path === undefined)) !== undefined ||
    [...netChanges(own)].some(
      ([file, { before, after }]) => isInside(root, file) && !isSameState(before, after),
    )
  )
}
