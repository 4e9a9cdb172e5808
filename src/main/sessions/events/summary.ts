import { parseCall, findSubject } from '#contract/calls'
import type { Entry, TurnOutcome } from '#contract/entries'
import type { JobSummary, SessionState, SessionSummary } from '#contract/events'
import { findCall, latest } from '../../history/queries'

const RESTING_STATUS: Partial<Record<TurnOutcome, SessionSummary['status']>> = {
  failed: 'failed',
  'step-limit': 'paused',
  repeating: 'paused',
}

/** A job that has just ended counts too, so that the session does not look idle before it wakes. */
function awaitedJob({ jobs }: SessionState): JobSummary | undefined {
  return jobs.find(({ isAwaited, status }) => isAwaited && status !== 'stopped')
}

export function statusOf(path: readonly Entry[], state: SessionState): SessionSummary['status'] {
  const [question] = state.questions
  if (question) return question.kind === 'choice' ? 'needs-answer' : 'needs-approval'
  if (state.workingSince !== null || awaitedJob(state)) return 'working'
  return RESTING_STATUS[latest(path, 'turn-end')?.outcome ?? 'done'] ?? 'idle'
}

export function activityOf(path: readonly Entry[], state: SessionState): SessionSummary['activity'] {
  for (const [callId, since] of Object.entries(state.running)) {
    const call = findCall(path, callId)
    const invocation = call && parseCall(call)
    if (invocation?.name === 'Bash') return { command: findSubject(invocation), since }
  }
  const job = awaitedJob(state)
  return job ? { command: job.command, since: job.startedAt } : null
}
