import { randomUUID } from 'node:crypto'
import path from 'node:path'
import type { Entry, EntryBody } from '#contract/entries'
import { DAMAGED_NOTICE } from '#contract/history'
import { latest } from './queries'
import type { SessionLog } from './session-log'

/** Whether the damage may hide a turn that came after the last one with recorded changes. */
function mayHideChanges(entries: readonly Entry[], position: number): boolean {
  const lastChange = entries.findLastIndex(({ type }) => type === 'changes')
  return lastChange >= 0 && entries.slice(lastChange, position).some(({ type }) => type === 'turn-end')
}

/** Logs a notice for damage that no notice names yet, and gives the new entries. The caller holds the claim. */
export async function recordDamage(log: SessionLog): Promise<Entry[]> {
  const last = log.damage.at(-1)
  if (!last) return []
  const text = `${log.file}:${log.damage.map(({ line }) => line).join(',')}`
  // The path changes when the project moves.
  const lines = text.slice(text.lastIndexOf(':'))
  if (
    log.entries.some(
      (entry) => entry.type === 'notice' && entry.source === DAMAGED_NOTICE && entry.text.endsWith(lines),
    )
  )
    return []

  const added: Entry[] = []
  if (last.hasZeros && mayHideChanges(log.entries, last.position)) {
    // With a lost parent the gap is a turn of its own, so the next undo stops there and takes no older turn.
    const gaps = [{ reason: 'failed' as const, detail: text }]
    const gap: EntryBody = { type: 'changes', callId: '', by: 'command', files: [], gaps }
    added.push(await log.append(gap, randomUUID()))
  }
  if (!latest(log.entries, 'title'))
    added.push(await log.append({ type: 'title', title: path.basename(log.file) }))
  added.push(await log.append({ type: 'notice', source: DAMAGED_NOTICE, text }))
  return added
}
