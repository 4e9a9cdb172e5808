import type { Entry } from '#contract/entries'
import { applyEntries, emptyTranscript } from '#contract/transcript'
import { readVerdict } from '#contract/turn-summary'
import type { TrialResult, Worktree } from '#contract/worktrees'
import { latest } from '../history/queries'
import type { SessionRegistry } from './session-registry'

/** From each message to the last entry of its turn, or to now while that turn runs. */
function workingTime(path: readonly Entry[], isWorking: boolean): number {
  let total = 0
  let since: number | null = null
  for (const entry of path) {
    if (entry.type === 'user' || entry.type === 'assistant') since ??= entry.at
    if (entry.type !== 'turn-end' || since === null) continue
    total += entry.at - since
    since = null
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
      await sessions.use(id, ({ path, runner, recorder }) => ({
        worktree,
        sessionId: id,
        createdAt: recorder.log.header.createdAt,
        ...summarise(path, runner.workingSince !== null),
      })),
    )
  }
  const [first] = results.toSorted((one, other) => one.createdAt - other.createdAt)
  return first ?? { worktree, sessionId: null, ...summarise([], false) }
}
