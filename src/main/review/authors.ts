import { findSubject, parseCall } from '#contract/calls'
import type { Entry } from '#contract/entries'
import { type FileChange, type FileState, hashIn, isFolderOnly } from '#contract/journal'
import type { Author } from '#contract/review'
import { buildJournal, type JournalChange } from '../history/journal'
import { findCall } from '../history/queries'
import { listParents } from '../undo/real-parents'
import type { Difference } from './versions'

/** A change to a file by a call or, without `callId`, by a restore. */
export interface Write extends FileChange, Partial<Pick<JournalChange, 'by' | 'callId'>> {
  at: number
  /** The title of the session that made it, unless that is the one on screen. */
  session?: string
  /** Its versions have been given the lines that a later pull or merge brought in. */
  hasIncoming?: boolean
}

export type TimedChange = JournalChange & Write

/** A log's changes to files and links. Notes in memory are no part of the project. */
export function buildTimedJournal(entries: readonly Entry[], session?: string): TimedChange[] {
  const times = new Map(
    entries.filter((entry) => entry.type === 'changes' && !entry.memory).map(({ id, at }) => [id, at]),
  )
  return buildJournal(entries)
    .filter((change) => times.has(change.entry) && !isFolderOnly(change))
    .map((change) => ({ ...change, at: times.get(change.entry) ?? 0, session }))
}

interface Evidence {
  difference: Difference
  now: FileState
  /** What all sessions have done to the file since the baseline, oldest first. */
  changes: readonly Write[]
  /** A command of this session may have changed it since the baseline, unrecorded. */
  isInGap: boolean
  /** The log of the session on screen. */
  entries: readonly Entry[]
}

/** Whatever no session recorded, and whatever a command does not account for, is the user's. */
export async function findAuthor(evidence: Evidence): Promise<Author> {
  const { difference, now, changes: all, isInGap, entries } = evidence
  const notByUser = all.filter(({ uncertain }) => uncertain !== 'user')
  const changes = await sinceEarlierVersion(notByUser, difference)
  const certain = changes.filter((change) => !change.uncertain)
  const [first, last, lastCertain] = [changes[0], changes.at(-1), certain.at(-1)]
  // The turn summary lists a file that changed during a command as "maybe by you".
  const isMaybeUser = all.some(
    ({ uncertain, after }) => uncertain === 'user' && hashIn(after) === hashIn(now),
  )
  if (!first || !last) return { kind: isInGap ? 'maybe' : isMaybeUser ? 'maybe-you' : 'you' }
  if (!lastCertain) return { kind: 'maybe' }
  const title = certain.findLast(({ session }) => session !== undefined)?.session
  if (title !== undefined) {
    const isShared = certain.some(({ session }) => session === undefined)
    return { kind: isShared ? 'agent-and-session' : 'session', title }
  }
  if (hashIn(last.after) !== hashIn(now)) return { kind: 'agent-then-you' }

  const followsAnother = (change: Write, index: number): boolean =>
    changes.slice(0, index).some((earlier) => hashIn(earlier.after) === hashIn(change.before))
  const isUnbroken = changes.every(
    (change, index) => index === 0 || change.uncertain || followsAnother(change, index),
  )
  if (!isUnbroken || !(await difference.isEarlier(first.before))) return { kind: 'you-then-agent' }

  const { callId } = lastCertain
  const call = callId && certain.every((change) => change.by !== 'tool') && findCall(entries, callId)
  return call ? { kind: 'command', command: findSubject(parseCall(call)) } : { kind: 'agent' }
}

/** Changes that led up to the earlier version, as those since committed did, are no part of the difference. */
async function sinceEarlierVersion(
  changes: readonly Write[],
  difference: Difference,
): Promise<readonly Write[]> {
  for (const [index, change] of [...changes.entries()].reverse()) {
    if (await difference.isEarlier(change.before)) return changes.slice(index)
    if (await difference.isEarlier(change.after)) return changes.slice(index + 1)
  }
  return changes
}

/** For those of `files` at or under a gap in the log, when a command last left one there. */
export function findGapTimes(entries: readonly Entry[], files: readonly string[]): Map<string, number> {
  const gaps = new Map<string, number>()
  for (const entry of entries) {
    if (entry.type !== 'changes') continue
    // A `.git` that came or went says nothing about the files beside it.
    for (const { path, reason } of entry.gaps) if (path && reason !== 'repository') gaps.set(path, entry.at)
  }

  const times = new Map<string, number>()
  for (const file of gaps.size > 0 ? files : []) {
    const found = [...listParents(file), file].flatMap((path) => gaps.get(path) ?? [])
    if (found.length > 0) times.set(file, Math.max(...found))
  }
  return times
}
