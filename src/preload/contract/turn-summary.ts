import { parseCall } from './calls'
import { CALL_TOOL } from './tools'
import { type Check, checksIn } from './checks'
import type { Entry, EntryOf } from './entries'
import { type FileChange, type Gap, isFolderOnly, isSameState } from './journal'
import type { Comparison } from './preview'
import type { CheckRun } from './verdict'

const MAX_LISTED_FILES = 100
const MAX_COMMAND_CHARACTERS = 200

export interface SummaryFile {
  /** Absolute. */
  path: string
  status: 'added' | 'deleted' | 'modified'
  uncertain: boolean
}

/** `stale`: files changed after it. */
export type LatestComparison = Comparison & { stale: boolean }

/** What a turn did, by the log and never by the model's words. */
export interface SummaryRow {
  kind: 'summary'
  turn: string
  fileCount: number
  /** The first of them. */
  files: SummaryFile[]
  /** Paths that changed during a command which does not account for them. */
  meanwhile: string[]
  /** Paths that commands changed without a record. */
  unrecorded: string[]
  /** The latest run of each check. */
  checks: CheckRun[]
  comparison?: LatestComparison
  /** How much of the turn its latest undo reverted. */
  undone: 'all' | 'part' | null
}

/** What the current turn has done so far. */
export interface TurnTally {
  turn: string
  files: Record<string, FileChange>
  meanwhile: string[]
  gaps: Gap[]
  checks: CheckRun[]
  comparison?: LatestComparison
  /** The checks in calls that have no result yet, by call id. */
  planned: Record<string, { checks: Check[]; cwd: string }>
  /** The latest call that changed files. */
  lastChanger: string | null
}

export function newTally(turn: string): TurnTally {
  return { turn, files: {}, meanwhile: [], gaps: [], checks: [], planned: {}, lastChanger: null }
}

function withCalls(tally: TurnTally, { calls }: EntryOf<'assistant'>): TurnTally {
  const planned: TurnTally['planned'] = {}
  for (const call of calls) {
    if (call.name !== 'Bash' && call.name !== CALL_TOOL) continue
    const { name, input } = parseCall(call)
    if (name !== 'Bash' || typeof input.command !== 'string') continue
    planned[call.id] = {
      checks: checksIn(input.command),
      cwd: typeof input.cwd === 'string' ? input.cwd : '',
    }
  }
  return { ...tally, planned }
}

function withChanges(tally: TurnTally, entry: EntryOf<'changes'>): TurnTally {
  const changed = entry.files.filter((change) => !isFolderOnly(change))
  const gaps = [...tally.gaps, ...entry.gaps]
  if (changed.length === 0) return { ...tally, gaps }

  const files = { ...tally.files }
  const others = changed.flatMap(({ path, uncertain }) => (uncertain === 'user' ? path : []))
  const meanwhile = [...new Set([...tally.meanwhile, ...others])].slice(0, MAX_LISTED_FILES)
  for (const change of changed.filter(({ uncertain }) => uncertain !== 'user')) {
    const first = files[change.path] ?? change
    files[change.path] = { ...change, before: first.before, uncertain: first.uncertain && change.uncertain }
  }
  return { ...staled(tally), files, meanwhile, gaps, lastChanger: entry.callId }
}

function staled(tally: TurnTally): TurnTally {
  const checks = tally.checks.map((check) => ({ ...check, stale: true }))
  return { ...tally, checks, ...(tally.comparison && { comparison: { ...tally.comparison, stale: true } }) }
}

function withResult(tally: TurnTally, { callId, details }: EntryOf<'result'>): TurnTally {
  if (details?.kind === 'comparison') return { ...tally, comparison: { ...details, stale: false } }
  const planned = tally.planned[callId]
  if (!planned || details?.kind !== 'command') return tally

  const { ended, exitCode } = details
  const runs = planned.checks.map(({ kind, command, folder, hidden, isShared, isFollowed }): CheckRun => {
    const isKnown = ended === 'timeout' || (ended === 'exit' && !hidden)
    return {
      kind,
      command: command.slice(0, MAX_COMMAND_CHARACTERS),
      cwd: [planned.cwd, folder].filter((part) => part && part !== '.').join('/'),
      isShared: isShared && isKnown && exitCode !== 0,
      outcome: !isKnown ? 'unknown' : exitCode === 0 ? 'passed' : 'failed',
      exitCode: isKnown ? exitCode : null,
      stale: isFollowed && tally.lastChanger === callId,
    }
  })
  return withRuns(tally, runs)
}

function withRuns(tally: TurnTally, runs: readonly CheckRun[]): TurnTally {
  const isRerun = (earlier: CheckRun): boolean =>
    runs.some(({ command, cwd }) => command === earlier.command && cwd === earlier.cwd)
  return { ...tally, checks: [...tally.checks.filter((earlier) => !isRerun(earlier)), ...runs] }
}

export function tallied(tally: TurnTally, entry: Entry): TurnTally {
  switch (entry.type) {
    case 'user':
      return newTally(entry.id)
    case 'assistant':
      return withCalls(tally, entry)
    case 'changes':
      return entry.memory ? tally : withChanges(tally, entry)
    case 'result':
      return withResult(tally, entry)
    case 'checks':
      return withRuns(tally, entry.runs)
    case 'restore-end':
      return entry.restored.length > 0 ? staled(tally) : tally
    default:
      return tally
  }
}

/** `null` for a turn that left every file as it found it. */
export function summariseTurn({
  turn,
  files,
  meanwhile,
  gaps,
  checks,
  comparison,
}: TurnTally): SummaryRow | null {
  const changed = Object.values(files).filter(({ before, after }) => !isSameState(before, after))
  if (changed.length + meanwhile.length === 0 && !gaps.some((gap) => gap.lost)) return null
  const unrecorded = [...new Set(gaps.flatMap((gap) => gap.path ?? []))].slice(0, MAX_LISTED_FILES)
  const listed = changed.slice(0, MAX_LISTED_FILES).map(({ path, before, after, uncertain }): SummaryFile => {
    const status = before === null ? 'added' : after === null ? 'deleted' : 'modified'
    return { path, status, uncertain: uncertain !== undefined }
  })
  return {
    kind: 'summary',
    turn,
    fileCount: changed.length,
    files: listed,
    meanwhile,
    unrecorded,
    checks,
    ...(comparison && { comparison }),
    undone: null,
  }
}
