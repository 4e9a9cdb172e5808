import { useNow } from '../../ui/Time'
import type { Reply } from '../core/bridge'
import { useConversation } from './conversation'
import { useQuery } from '../core/query'
import type { SessionRef } from './sessions'

const REFRESH_MS = 1000

/** The end of a job's output, kept fresh for as long as it runs. */
export function useJobOutput(session: SessionRef, jobId: string): Reply<'job.output'> | null {
  const isRunning = useConversation(({ state }) =>
    state.jobs.some(({ id, status }) => id === jobId && status === 'running'),
  )
  const now = useNow(isRunning ? REFRESH_MS : null)
  return useQuery('job.output', { ...session, jobId }, isRunning ? now : 0)
}
