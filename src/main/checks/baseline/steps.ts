// What the log says about the files of a turn, step by step.
import { findSubject, parseCall } from '#contract/calls'
import type { BreakingStep } from '#contract/baseline'
import type { Entry } from '#contract/entries'
import { isFolderOnly } from '#contract/journal'
import { buildJournal, type JournalChange } from '../../history/journal'
import { shownPath } from '../../system/fs/paths'

/** The changes of one call that are still in force. */
export interface Step {
  callId: string
  changes: JournalChange[]
}

function listChanges(entries: readonly Entry[]): JournalChange[] {
  const notes = new Set(
    entries.flatMap((entry) => (entry.type === 'changes' && entry.memory ? entry.id : [])),
  )
  return buildJournal(entries).filter((change) => !change.reverted && !notes.has(change.entry))
}

/** The message that began the latest work that changed files. A message that steers a turn begins no new work. */
export function findLatestWork(entries: readonly Entry[]): string | undefined {
  const checks = new Set(entries.flatMap((entry) => (entry.type === 'check-start' ? entry.callId : [])))
  const last = listChanges(entries).findLast(({ callId }) => !checks.has(callId))?.entry
  let [start, isSteered]: [string | undefined, boolean] = [undefined, false]
  for (const entry of entries) {
    if (entry.id === last) break
    if (entry.type === 'turn-end') isSteered = entry.outcome === 'steered'
    else if (entry.type === 'user' && !isSteered) start = entry.id
  }
  return start
}

/** From the entry at `start` to the end of the log. */
export function listSteps(entries: readonly Entry[], start: number): Step[] {
  const later = new Set(entries.slice(start).map(({ id }) => id))
  const steps: Step[] = []
  for (const change of listChanges(entries).filter(({ entry }) => later.has(entry))) {
    const last = steps.at(-1)
    if (last?.callId === change.callId) last.changes.push(change)
    else steps.push({ callId: change.callId, changes: [change] })
  }
  return steps
}

export function describeStep(
  { callId, changes }: Step,
  entries: readonly Entry[],
  root: string,
): BreakingStep {
  const calls = entries.flatMap((entry) => (entry.type === 'assistant' ? entry.calls : []))
  const call = calls.find(({ id }) => id === callId)
  const invocation = call && parseCall(call)
  const files = changes.filter((change) => !isFolderOnly(change)).map(({ path }) => shownPath(root, path))
  const subject = invocation ? findSubject(invocation) : ''
  return { callId, tool: invocation?.name ?? '', subject, files: [...new Set(files)] }
}
