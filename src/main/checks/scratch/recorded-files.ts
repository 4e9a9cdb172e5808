import type { Entry } from '#contract/entries'
import type { FileState, Transition } from '#contract/journal'

/** What a call, an undo or a redo did to files. */
function listTransitions(entry: Entry): readonly Transition[] {
  if (entry.type === 'restore') return entry.units.flatMap((unit) => unit.files)
  return entry.type === 'changes' && !entry.memory ? entry.files : []
}

/**
 * Each file that was changed from the entry `from` on, as it was before, by absolute path. Give it the whole log:
 * rewinding the conversation leaves the files as they are.
 */
export function filesBefore(entries: readonly Entry[], from?: string): Map<string, FileState> {
  const start = entries.findIndex(({ id }) => id === from)
  const files = new Map<string, FileState>()
  for (const { path, before } of entries.slice(Math.max(0, start)).flatMap(listTransitions))
    if (!files.has(path)) files.set(path, before)
  return files
}
