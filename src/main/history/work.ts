import { isLostTest, needsAcceptance } from '#contract/audit'
import type { Entry, TurnOutcome } from '#contract/entries'
import { readGoal } from '#contract/goal-state'
import type { Work } from '#contract/inbox'
import { type FileChange, hashIn, isFolderOnly, isSameState } from '#contract/journal'
import { addUsage, type Usage } from '#contract/messages'
import { findRenames } from '#contract/renames'
import { readVerdict } from '#contract/turn-summary'
import { buildJournal } from './journal'
import { endsOnQuestion } from './prose-question'

const MAX_QUESTION_CHARACTERS = 1500
const MAX_LISTED = 10

/** These hold however old they are. Dismissing a row does not accept its removed tests. */
const LASTING = new Set<Entry['type']>(['required-checks', 'audit'])

const ENDINGS: Record<TurnOutcome, Work['ending']> = {
  done: 'done',
  blocked: 'done',
  steered: 'stopped',
  stopped: 'stopped',
  interrupted: 'stopped',
  'step-limit': 'paused',
  'time-limit': 'paused',
  'cost-limit': 'paused',
  'unknown-price': 'paused',
  repeating: 'paused',
  failed: 'failed',
}

export type NetChange = Pick<FileChange, 'path' | 'before' | 'after'>

/** The files with changes since a time that have not been undone, each from before its first change to after its last. */
export function listChanges(entries: readonly Entry[], since: number): NetChange[] {
  const recent = new Set(
    entries.flatMap((entry) =>
      entry.type === 'changes' && !entry.memory && entry.at >= since ? entry.id : [],
    ),
  )
  const files = new Map<string, NetChange>()
  const versions = new Map<string, (string | undefined)[]>()
  for (const change of recent.size > 0 ? buildJournal(entries) : []) {
    if (!recent.has(change.entry) || change.reverted || change.uncertain === 'user' || isFolderOnly(change))
      continue
    const { before } = files.get(change.path) ?? change
    files.set(change.path, { path: change.path, before, after: change.after })
    versions.set(change.path, [...(versions.get(change.path) ?? []), hashIn(change.after)])
  }
  const changed = [...files.values()].filter(({ before, after }) => !isSameState(before, after))
  const renames = findRenames(changed.map((file) => ({ ...file, versions: versions.get(file.path) })))
  const sources = new Set(renames.values())
  return changed
    .filter(({ path }) => !sources.has(path))
    .map((file) => ({ ...file, before: (files.get(renames.get(file.path) ?? '') ?? file).before }))
}

export function sumUsage(path: readonly Entry[]): Usage {
  return path
    .flatMap((entry) => ('usage' in entry && entry.usage) || [])
    .reduce(addUsage, { input: 0, output: 0, cached: 0 })
}

function readEnding(path: readonly Entry[]): Work['ending'] {
  const last = path.findLast(({ type }) => type === 'user' || type === 'assistant' || type === 'turn-end')
  if (!last) return 'done'
  return last.type === 'turn-end' ? ENDINGS[last.outcome] : 'stopped'
}

/** Whole paragraphs where they fit. */
function readQuestion(path: readonly Entry[], since: number): string | undefined {
  const last = path.findLast(({ type }) => type === 'user' || type === 'assistant')
  if (last?.type !== 'assistant' || last.at < since || !endsOnQuestion(last.text)) return undefined
  const text = last.text.trim()
  if (text.length <= MAX_QUESTION_CHARACTERS) return text
  const end = text.slice(-MAX_QUESTION_CHARACTERS)
  return `…${end.slice(Math.max(0, end.indexOf('\n\n')))}`
}

/** A goal that has ended describes the work until the next message, or until the checks pass after all. */
function describeGoal(path: readonly Entry[], since: number, hasPassed: boolean): Work['goal'] {
  const goal = readGoal(path)
  if (!goal || goal.status === 'cancelled') return undefined
  const { reason, status } = goal
  const sentBack = goal.rounds.length
  if (status === 'active' || status === 'paused') return { status: 'open', sentBack }
  const end = path.findLastIndex(({ type }) => type === 'goal-end')
  const isOutdated = path
    .slice(end)
    .some(({ type }) => type === 'user' || (type === 'checks' && hasPassed && status !== 'met'))
  return isOutdated || (path[end]?.at ?? 0) < since ? undefined : { status, reason, sentBack }
}

/** `since` is when the session last left the inbox. */
export function readWork(path: readonly Entry[], since: number, fileCount: number): Work {
  const { status, checks, audit } = readVerdict(
    path.filter(({ type, at }) => at >= since || LASTING.has(type)),
  )
  const goal = describeGoal(path, since, status === 'passed')
  const ending = readEnding(path)
  const arePassing = checks.length > 0 && checks.every(({ outcome, stale }) => outcome === 'passed' && !stale)
  const shown = fileCount + checks.length > 0 ? audit : undefined
  const tests = (shown?.tests ?? []).filter(({ change }) => change !== 'added')
  return {
    ending,
    question: ending === 'done' ? readQuestion(path, since) : undefined,
    verdict: status,
    checks,
    tests: tests
      .toSorted((one, other) => Number(isLostTest(other)) - Number(isLostTest(one)))
      .slice(0, MAX_LISTED),
    checkFiles: shown?.checkFiles.slice(0, MAX_LISTED) ?? [],
    needsAcceptance: goal?.reason === 'needs-acceptance' || (arePassing && needsAcceptance(audit)),
    goal,
    fileCount,
    usage: sumUsage(path),
  }
}
