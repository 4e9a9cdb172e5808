import type { Entry } from '#contract/entries'
import { parentsOf } from '../undo/real-parents'

/** For those of `files` at or under a gap in the log, when a command last left one there. */
export function gapTimes(entries: readonly Entry[], files: readonly string[]): Map<string, number> {
  const gaps = new Map<string, number>()
  for (const entry of entries) {
    if (entry.type !== 'changes') continue
    // A `.git` that came or went says nothing about the files beside it.
    for (const { path, reason } of entry.gaps) if (path && reason !== 'repository') gaps.set(path, entry.at)
  }

  const times = new Map<string, number>()
  for (const file of gaps.size > 0 ? files : []) {
    const found = [...parentsOf(file), file].flatMap((path) => gaps.get(path) ?? [])
    if (found.length > 0) times.set(file, Math.max(...found))
  }
  return times
}
