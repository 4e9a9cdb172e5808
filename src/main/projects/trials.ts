import { parseCall } from '#contract/calls'
import type { Entry } from '#contract/entries'
import { applyEntries, emptyTranscript } from '#contract/transcript'
import { readVerdict } from '#contract/turn-summary'
import type { TrialResult, Worktree } from '#contract/worktrees'
import { findCall, latest } from '../history/queries'
import type { SessionRegistry } from './session-registry'

/** Entries that can come at any time, also while a question waits. */
const UNRELATED = new Set<Entry['type']>(['title', 'queue', 'mode', 'model', 'effort', 'job-end'])
const ASKING_TOOLS = ['AskUserQuestion', 'ExitPlanMode']

/** Whether the time before this entry was spent waiting for the user, or with Coppice closed. */
function endsWait(entry: Entry, path: readonly Entry[]): boolean {
  if (entry.type === 'approval') return entry.by === undefined
  if (entry.type === 'turn-end') return entry.outcome === 'interrupted'
  const call = entry.type === 'result' && findCall(path, entry.callId)
  return !!call && ASKING_TOOLS.includes(parseCall(call).name)
}

/** From each message to the last entry of its turn, or to now while the agent works, without the waits for the user. */
function workingTime(path: readonly Entry[], isWorking: boolean): number {
  let total = 0
  let since: number | null = null
  for (const entry of path.filter(({ type }) => !UNRELATED.has(type))) {
    if (entry.type === 'user' || entry.type === 'assistant') since ??= entry.at
    if (since === null) continue
    if (!endsWait(entry, path)) total += entry.at - since
    since = entry.type === 'turn-end' ? null : entry.at
  }
  return isWorking && since !== null ? total + Date.now() - since : total
}

function summarise(path: readonly Entry[], isWorking: boolean): Omit<TrialResult, 'worktree' | 'sessionId'> {
  const { checks } = readVerdict(path)
  return {
    model: latest(path, 'model')?.model ?? latest(path, 'assistant')?.model ?? '',
    checks,
    durationMs: workingTime(path, isWorking),
    usage: applyEntries(emptyTranscript, path).usage,
  }
}

/** The result of the worktree's first session, which was given the task. */
export async function trialResult(worktree: Worktree, sessions: SessionRegistry): Promise<TrialResult> {
  const results: (TrialResult & { createdAt: number })[] = []
  for (const { id } of await sessions.list()) {
    results.push(
      await sessions.use(id, ({ path, runner, recorder, questions }) => ({
        worktree,
        sessionId: id,
        createdAt: recorder.log.header.createdAt,
        ...summarise(path, runner.workingSince !== null && questions.open.length === 0),
      })),
    )
  }
  const [first] = results.toSorted((one, other) => one.createdAt - other.createdAt)
  return first ?? { worktree, sessionId: null, ...summarise([], false) }
}
