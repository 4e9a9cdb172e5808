import type { Entry, EntryOf } from '#contract/entries'
import type { FileChange } from '#contract/journal'

export interface JournalChange extends FileChange {
  /** `ENTRY:POSITION`. */
  id: string
  /** The id of its log entry. The changes of one entry happened together. */
  entry: string
  callId: string
  by: EntryOf<'changes'>['by']
  /** The id of the user message that began its turn. */
  turn: string
  reverted: boolean
  /** An undo of its turn has left it in place. */
  passedOver: boolean
}

export interface Restore {
  intent: EntryOf<'restore'>
  end: EntryOf<'restore-end'>
}

export function changeId(entry: string, position: number): string {
  return `${entry}:${position}`
}

/**
 * The turn that each entry belongs to, by entry id. Entries before the first message have none. A message that
 * steers belongs to the turn that it interrupted, as in the summary.
 */
export function mapTurns(entries: readonly Entry[], only?: Entry['type']): Map<string, string> {
  const turns = new Map<string, string>()
  const inOrder: string[] = []
  const isSteered: boolean[] = []
  for (const [position, entry] of entries.entries()) {
    const { id, parent, type } = entry
    // Only after a rewind or a damaged line is the parent not the entry before.
    let parentAt = parent === null ? -1 : position - 1
    while (parentAt >= 0 && entries[parentAt]?.id !== parent) parentAt--
    // What was lost with a damaged line may be a message, and one undo must never take two turns.
    const inherited = parent === null ? '' : (inOrder[parentAt] ?? id)
    const turn = type === 'user' && !isSteered[parentAt] ? id : inherited
    isSteered.push(
      type === 'turn-end' ? entry.outcome === 'steered' : type !== 'user' && !!isSteered[parentAt],
    )
    inOrder.push(turn)
    if (!only || type === only) turns.set(id, turn)
  }
  return turns
}

/** The restores that have ended, oldest first. */
export function listRestores(entries: readonly Entry[]): Restore[] {
  const intents = new Map<string, EntryOf<'restore'>>()
  const steps = entries.filter(({ type }) => type === 'restore' || type === 'restore-end')
  return steps.flatMap((entry) => {
    if (entry.type === 'restore') intents.set(entry.id, entry)
    const intent = entry.type === 'restore-end' && intents.get(entry.restore)
    return intent ? { intent, end: entry } : []
  })
}

/** The ids of the changes that are reverted. A restore's own writes can be among them. */
export function revertedIds(restores: readonly Restore[]): Set<string> {
  const reverted = new Set<string>()
  for (const { intent, end } of restores) {
    if (end.interrupted) continue
    const skipped = new Set(end.skipped)
    for (const unit of intent.units) {
      if (unit.files.some(({ path }) => skipped.has(path))) continue
      for (const id of unit.reverts) reverted.add(id)
      for (const id of unit.reinstates) reverted.delete(id)
    }
  }
  return reverted
}

/**
 * Every change that the session's calls made, oldest first. This takes the whole log and not the current
 * path, because rewinding the conversation alone leaves the files of the abandoned turns on disk.
 */
export function buildJournal(entries: readonly Entry[]): JournalChange[] {
  const turns = mapTurns(entries, 'changes')
  const restores = listRestores(entries)
  const reverted = revertedIds(restores)
  const passedOver = new Set(
    restores.flatMap(({ intent, end }) => (end.interrupted ? [] : intent.passesOver)),
  )

  const recorded = entries.filter((entry) => entry.type === 'changes')
  return recorded.flatMap((entry) => {
    const shared = { entry: entry.id, callId: entry.callId, by: entry.by, turn: turns.get(entry.id) ?? '' }
    return entry.files.map((change, position) => {
      const id = changeId(entry.id, position)
      return { ...change, ...shared, id, reverted: reverted.has(id), passedOver: passedOver.has(id) }
    })
  })
}

/** The newest turn with changes that are not reverted. What an undo has already declined to revert does not count. */
export function latestTurn(journal: readonly JournalChange[]): string | undefined {
  return journal.findLast((change) => !change.reverted && !change.passedOver)?.turn
}
