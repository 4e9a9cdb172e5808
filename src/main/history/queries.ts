import type { Entry, EntryOf } from '#contract/entries'
import { type FileState, isFolderOnly } from '#contract/journal'
import type { ToolCall } from '#contract/messages'

export function latest<Type extends Entry['type']>(
  path: readonly Entry[],
  type: Type,
  matches: (entry: EntryOf<Type>) => boolean = () => true,
): EntryOf<Type> | undefined {
  const hasType = (entry: Entry): entry is Entry & EntryOf<Type> => entry.type === type
  return path.findLast((entry): entry is Entry & EntryOf<Type> => hasType(entry) && matches(entry))
}

export function findCall(path: readonly Entry[], callId: string): ToolCall | undefined {
  const isIt = (call: ToolCall): boolean => call.id === callId
  return latest(path, 'assistant', (entry) => entry.calls.some(isIt))?.calls.find(isIt)
}

/** The hash of a file as the model last read or wrote it. */
export function seenHash(path: readonly Entry[], file: string): string | undefined {
  const seenIn = (entry: Entry | undefined): EntryOf<'result'>['seen'] =>
    entry && 'seen' in entry ? entry.seen : undefined
  return seenIn(path.findLast((entry) => seenIn(entry)?.path === file))?.hash
}

export interface NetChange {
  before: FileState
  after: FileState
}

/** Each changed file from before its first change to after its last, for one call or for all. */
export function netChanges(path: readonly Entry[], callId?: string): Map<string, NetChange> {
  const changes = new Map<string, NetChange>()
  for (const entry of path) {
    if (entry.type !== 'changes' || (callId !== undefined && entry.callId !== callId)) continue
    for (const change of entry.files.filter((file) => !isFolderOnly(file))) {
      const first = changes.get(change.path) ?? change
      changes.set(change.path, { before: first.before, after: change.after })
    }
  }
  return changes
}
