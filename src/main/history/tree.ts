import type { Entry } from '#contract/entries'

/**
 * The entries from the root to the newest one. Where a parent was lost with a damaged line, the entry
 * before it in the file stands in, so one bad line never hides the history behind it.
 */
export function currentPath(entries: readonly Entry[]): Entry[] {
  let positions: Map<string, number> | undefined
  const path: Entry[] = []
  let position = entries.length - 1
  for (let entry = entries[position]; entry; entry = entries[position]) {
    path.push(entry)
    if (entry.parent === null) break
    if (entries[position - 1]?.id === entry.parent) {
      position--
      continue
    }
    positions ??= new Map(entries.map(({ id }, at) => [id, at]))
    // Always moving towards the start of the file also rules out a cycle.
    position = Math.min(positions.get(entry.parent) ?? position, position - 1)
  }
  return path.reverse()
}
