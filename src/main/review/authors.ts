import { invocationOf, subjectOf } from '#contract/calls'
import type { Entry } from '#contract/entries'
import { type FileState, hashIn, isFolderOnly } from '#contract/journal'
import type { Author } from '#contract/review'
import { type JournalChange, journalOf } from '../history/journal'
import { findCall } from '../history/queries'
import type { Difference } from './baseline'

export interface TimedChange extends JournalChange {
  at: number
  /** The title of the session that made it, unless that is the one on screen. */
  session?: string
}

/** A log's changes to files and links. */
export function timedJournal(entries: readonly Entry[], session?: string): TimedChange[] {
  const times = new Map(entries.flatMap((entry) => (entry.type === 'changes' ? [[entry.id, entry.at]] : [])))
  return journalOf(entries)
    .filter((change) => !isFolderOnly(change))
    .map((change) => ({ ...change, at: times.get(change.entry) ?? 0, session }))
}

export interface Evidence {
  difference: Difference
  now: FileState
  /** What all sessions have done to the file since the baseline, oldest first. */
  changes: readonly TimedChange[]
  /** The log of the session on screen. */
  entries: readonly Entry[]
}

/** Whatever no session recorded is the user's. */
export async function authorOf({ difference, now, changes: all, entries }: Evidence): Promise<Author> {
  const changes = await sinceEarlierVersion(all, difference)
  const certain = changes.filter((change) => !change.uncertain)
  const [first, last, lastCertain] = [changes[0], changes.at(-1), certain.at(-1)]
  if (!first || !last) return { kind: 'you' }
  if (!lastCertain) return { kind: 'maybe' }
  if (lastCertain.session !== undefined) return { kind: 'session', title: lastCertain.session }
  if (hashIn(last.after) !== hashIn(now)) return { kind: 'agent-then-you' }

  const followsAnother = (change: TimedChange, index: number): boolean =>
    changes.slice(0, index).some((earlier) => hashIn(earlier.after) === hashIn(change.before))
  const isUnbroken = changes.every(
    (change, index) => index === 0 || change.uncertain || followsAnother(change, index),
  )
  if (!isUnbroken || !(await difference.isEarlier(first.before))) return { kind: 'you-then-agent' }

  const call = certain.every((change) => change.by !== 'tool') && findCall(entries, lastCertain.callId)
  return call ? { kind: 'command', command: subjectOf(invocationOf(call)) } : { kind: 'agent' }
}

/** Changes that led up to the earlier version, as those since committed did, are no part of the difference. */
async function sinceEarlierVersion(
  changes: readonly TimedChange[],
  difference: Difference,
): Promise<readonly TimedChange[]> {
  for (const [index, change] of [...changes.entries()].reverse()) {
    if (await difference.isEarlier(change.before)) return changes.slice(index)
    if (await difference.isEarlier(change.after)) return changes.slice(index + 1)
  }
  return changes
}
