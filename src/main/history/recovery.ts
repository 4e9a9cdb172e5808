import { parseCall } from '#contract/calls'
import type { Entry, EntryBody, TurnOutcome } from '#contract/entries'
import { textPart, type ToolCall } from '#contract/messages'

export const INTERRUPTED_RESULT =
  'This call was interrupted and its outcome is unknown: it may have run in full, in part or not at all. ' +
  'Check the current state before repeating it.'

/** The other types can also be logged between turns. */
const TURN_ENTRIES = new Set<Entry['type']>(['user', 'context', 'assistant', 'result', 'turn-end'])

/** Results for the calls that were left open. They are closed as interrupted and never run again. */
export function missingResults(path: readonly Entry[]): EntryBody[] {
  const answered = new Set<string>()
  const calls: ToolCall[] = []
  for (const entry of path) {
    if (entry.type === 'result') answered.add(entry.callId)
    else if (entry.type === 'assistant') calls.push(...entry.calls)
  }
  return calls
    .filter((call) => !answered.has(call.id))
    .map((call) => ({
      type: 'result',
      callId: call.id,
      tool: parseCall(call).name,
      status: 'interrupted',
      parts: [textPart(INTERRUPTED_RESULT)],
      durationMs: 0,
    }))
}

function missingTurnEnd(path: readonly Entry[], outcome: TurnOutcome): EntryBody[] {
  const last = path.findLast((entry) => TURN_ENTRIES.has(entry.type))
  if (!last || last.type === 'turn-end') return []
  const hadAnswered = last.type === 'assistant' && last.calls.length === 0 && last.finish !== 'interrupted'
  return [{ type: 'turn-end', outcome: hadAnswered ? 'done' : outcome }]
}

export function isTurnOpen(path: readonly Entry[]): boolean {
  return missingTurnEnd(path, 'interrupted').length > 0
}

function missingRestoreEnd(path: readonly Entry[]): EntryBody[] {
  const last = path.findLast((entry) => entry.type === 'restore' || entry.type === 'restore-end')
  if (last?.type !== 'restore') return []
  const unknown = { conversation: false, restored: [], kept: [], skipped: [] }
  return [{ type: 'restore-end', restore: last.id, action: last.action, interrupted: true, ...unknown }]
}

/** The entries that close what was under way when a process died or a fork was taken. */
export function closingEntries(path: readonly Entry[], outcome: 'interrupted' | 'stopped'): EntryBody[] {
  return [...missingResults(path), ...missingTurnEnd(path, outcome), ...missingRestoreEnd(path)]
}
