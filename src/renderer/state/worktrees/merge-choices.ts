import type { SessionSummary } from '#contract/events'
import type { WorkState } from '#contract/inbox'
import type { ConflictStatus } from '#contract/merging'
import { useSessions } from '../session/sessions'
import { useConflictStatuses } from './merging'
import { useWorktreeList } from './worktrees'

/** Of the states of a worktree's sessions, the one that comes first here stands for the worktree. */
const DECIDING_FIRST: WorkState[] = [
  'working',
  'verifying',
  'needs-approval',
  'needs-acceptance',
  'goal-not-met',
  'paused',
  'interrupted',
  'fails-together',
  'proved',
  'checks-failed',
  'turn-failed',
  'needs-answer',
  'flaky',
  'could-not-check',
  'stale',
]

export interface MergeChoice extends Pick<ConflictStatus, 'root' | 'version' | 'added' | 'removed'> {
  name: string
  base: string
  state: WorkState
  isSuggested: boolean
}

function findState(sessions: readonly SessionSummary[], root: string): WorkState {
  const states = sessions.flatMap((summary) => (summary.root === root ? summary.state : []))
  return DECIDING_FIRST.find((state) => states.includes(state)) ?? 'unchecked'
}

/** The worktrees that have something to merge. `undefined` until they have been read. */
export function useMergeChoices(origin: string): MergeChoice[] | undefined {
  const statuses = useConflictStatuses(origin)
  const list = useWorktreeList(origin)
  const sessions = Object.values(useSessions(({ byId }) => byId))
  if (!statuses || !list) return undefined
  const trials = new Set<string>()
  const worktrees = list.worktrees.toSorted((one, other) => one.name.localeCompare(other.name))
  return worktrees.flatMap(({ root, name, base, trial }) => {
    const status = statuses.find((one) => one.root === root)
    if (!base || !status?.hasWork) return []
    const state = findState(sessions, root)
    // One that fails with another is proved by itself, and one of the two can be merged.
    const isProved = state === 'proved' || state === 'fails-together'
    // Only one attempt at a task is meant to be merged.
    const isSuggested = isProved && !(trial && trials.has(trial))
    if (isSuggested && trial) trials.add(trial)
    return { ...status, name, base, state, isSuggested }
  })
}
