import { findSubject, parseCall } from '#contract/calls'
import type { Entry, EntryOf } from '#contract/entries'
import { type Gap, hashIn } from '#contract/journal'
import type { RestoreAction, RestoreTarget } from '#contract/restores'
import {
  buildJournal,
  changeId,
  type JournalChange,
  latestTurn,
  listRestores,
  mapTurns,
  type Restore,
  revertedIds,
} from '../history/journal'
import type { RecordedStaging } from './staging'
import type { Recorded } from './steps'

/** What a target stands for in the log. */
export interface Scope {
  target: RestoreTarget
  action: RestoreAction
  /** Those that are in force, oldest first. */
  changes: Recorded[]
  /** The same for git's index. */
  staged: RecordedStaging[]
  gaps: Gap[]
  ranCommands: boolean
  /** The commit that HEAD was at when the first of it happened. */
  head?: string
  /** Where the conversation would go back to. */
  conversation?: { leaf: string | null }
  /** The restore that a redo takes back. */
  takesBack?: EntryOf<'restore'>
}

/** The whole log, and those of its changes to git's index that are in force. */
interface History {
  entries: readonly Entry[]
  staged: readonly RecordedStaging[]
}

function mapCommands(entries: readonly Entry[]): Map<string, string> {
  const calls = entries.flatMap((entry) => (entry.type === 'assistant' ? entry.calls : []))
  const invocations = calls.map((call) => ({ id: call.id, ...parseCall(call) }))
  return new Map(
    invocations.filter(({ name }) => name === 'Bash').map((call) => [call.id, findSubject(call)]),
  )
}

/**
 * When unrecorded data went away in a turn, a file that its commands made may be all that is left of it,
 * as after `gzip` of a file over the size cap. A file whose content the journal has anyway is safe to delete.
 */
function withOnlyCopies(journal: readonly JournalChange[], entries: readonly Entry[]): JournalChange[] {
  const turns = mapTurns(entries)
  const losses = entries.filter((entry) => entry.type === 'changes' && entry.gaps.some((gap) => gap.lost))
  const lossyTurns = new Set(losses.map(({ id }) => turns.get(id)))
  const known = new Set(journal.map(({ before }) => hashIn(before)))
  return journal.map((change) => {
    const { turn, by, before, after, uncertain } = change
    const isAtRisk =
      lossyTurns.has(turn) && by !== 'tool' && !before && after?.kind === 'file' && !known.has(after.hash)
    return isAtRisk ? { ...change, uncertain: uncertain ?? 'moved-in' } : change
  })
}

/** The calls' part of a scope, from the entries that it spans. */
function buildSpanScope(
  { entries, staged }: History,
  span: readonly Entry[],
): Omit<Scope, 'target' | 'action'> {
  const ids = new Set(span.map((entry) => entry.id))
  const commands = mapCommands(entries)
  const results = span.flatMap((entry) =>
    entry.type === 'result' && commands.has(entry.callId) ? entry : [],
  )
  const logged = span.flatMap((entry) => (entry.type === 'changes' ? entry.gaps : []))
  const recorded = new Set(
    span.flatMap((entry) => (entry.type === 'changes' && !entry.hook ? entry.callId : [])),
  )
  const interrupted = results
    .filter(({ status, callId }) => status === 'interrupted' && !recorded.has(callId))
    .map(({ callId }): Gap => ({ reason: 'interrupted', detail: commands.get(callId) }))

  return {
    changes: withOnlyCopies(buildJournal(entries), entries)
      .filter((change) => ids.has(change.entry) && !change.reverted)
      .map((change) => ({ ...change, command: commands.get(change.callId) })),
    staged: staged.filter(({ entry, isRestore }) => ids.has(entry) && !isRestore),
    gaps: [...new Map([...logged, ...interrupted].map((gap) => [JSON.stringify(gap), gap])).values()],
    ranCommands: results.some(({ details }) => details?.kind === 'command') || interrupted.length > 0,
    head: span.find((entry) => entry.type === 'user')?.head,
  }
}

function listTurnEntries(entries: readonly Entry[], turn: string): Entry[] {
  const turns = mapTurns(entries)
  return entries.filter((entry) => turns.get(entry.id) === turn)
}

/** A turn that did only what cannot be undone counts once, so that an undo says so before it goes further back. */
function lastChangingTurn({ entries, staged }: History): string | undefined {
  const turns = mapTurns(entries)
  const inForce = latestTurn(buildJournal(entries))
  const undone = new Set(listRestores(entries).map(({ intent }) => intent.turn))
  const passedOver = new Set(listRestores(entries).flatMap(({ intent }) => intent.passesOver))
  const staging = staged.findLast(({ id, isRestore }) => !isRestore && !passedOver.has(id))?.entry
  const hasGap = (entry: Entry): boolean =>
    (entry.type === 'changes' && entry.gaps.length > 0) ||
    (entry.type === 'result' && entry.tool === 'Bash' && entry.status === 'interrupted')
  const last = entries.findLast(
    (entry) =>
      entry.id === inForce || entry.id === staging || (hasGap(entry) && !undone.has(turns.get(entry.id))),
  )
  return last && turns.get(last.id)
}

function turnScope(history: History, turn = lastChangingTurn(history)): Scope | null {
  if (!turn) return null
  const scope = buildSpanScope(history, listTurnEntries(history.entries, turn))
  return { target: { kind: 'turn', turn }, action: 'undo', ...scope }
}

function messageScope(history: History, message: string): Scope | null {
  const { entries } = history
  const position = entries.findIndex((entry) => entry.type === 'user' && entry.id === message)
  const entry = entries[position]
  if (!entry) return null
  const scope = buildSpanScope(history, entries.slice(position))
  const conversation = { leaf: entry.parent }
  return { target: { kind: 'message', message }, action: 'rewind', ...scope, conversation }
}

function fileScope(history: History, turn?: string, call?: string): Omit<Scope, 'target'> {
  const { entries } = history
  const span = turn ? listTurnEntries(entries, turn) : entries
  const chosen = call ? span.filter((entry) => 'callId' in entry && entry.callId === call) : span
  return { ...buildSpanScope(history, chosen), action: 'revert', gaps: [], ranCommands: false }
}

/** A restore's writes in the order that gives them their ids. */
function listWrites({ id, units }: EntryOf<'restore'>): Recorded[] {
  return units.flatMap((unit) => unit.files).map((file, at) => ({ ...file, id: changeId(id, at), entry: id }))
}

function redoScope({ entries, staged: allStaged }: History, wanted: string | undefined): Scope | null {
  const restores = listRestores(entries)
  const reverted = revertedIds(restores)
  const lastMessage = entries.findLastIndex((entry) => entry.type === 'user')
  const sinceLastMessage = new Set(entries.slice(lastMessage + 1).map((entry) => entry.id))

  const toScope = ({ intent, end }: Restore): Scope | null => {
    const later = restores.filter(
      (other) => other.intent.resumes === intent.id || other.intent.takesBack === intent.id,
    )
    if (later.some((other) => other.intent.resumes)) return null
    const skipped = new Set(end.skipped)
    const changes = listWrites(intent).filter(({ id, path }) => !reverted.has(id) && !skipped.has(path))
    // After a new message, going back to the old branch would drop that message.
    const canReturn =
      end.conversation && sinceLastMessage.has(end.id) && !later.some((other) => other.end.conversation)
    const staged = allStaged.filter(({ entry }) => entry === intent.id)
    if (changes.length + staged.length === 0 && !canReturn) return null
    return {
      target: { kind: 'redo', restore: intent.id },
      action: 'redo',
      changes,
      staged,
      gaps: [],
      ranCommands: false,
      head: intent.head,
      conversation: canReturn ? { leaf: intent.parent } : undefined,
      takesBack: intent,
    }
  }

  for (const restore of restores.toReversed()) {
    const isWanted = wanted ? restore.intent.id === wanted : restore.intent.action !== 'redo'
    const scope = isWanted ? toScope(restore) : null
    if (scope) return scope
  }
  return null
}

/** `null` where there is nothing that the target could mean. */
export function findScope(history: History, target: RestoreTarget): Scope | null {
  switch (target.kind) {
    case 'turn':
      return turnScope(history, target.turn)
    case 'message':
      return messageScope(history, target.message)
    case 'file':
      return { target, ...fileScope(history, target.turn, target.call) }
    case 'call':
      return { target, ...fileScope(history, undefined, target.call) }
    case 'redo':
      return redoScope(history, target.restore)
  }
}
