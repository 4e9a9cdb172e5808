import { useEffect, useState } from 'react'
import type { CommandReply } from '#contract/commands'
import type { MergeOutcome, MergeState, PullRequestOutcome } from '#contract/merging'
import { rereadDisk, useDiskQuery } from '../../state/review/disk'
import { request } from '../../state/core/bridge'
import { type MergeProgress, useMergeProgress } from '../../state/worktrees/merging'
import { useSessions } from '../../state/session/sessions'

export type Ended = CommandReply<MergeOutcome | PullRequestOutcome | void>

export interface Attempts {
  /** While an attempt runs, this is the state before the attempt. */
  state: CommandReply<MergeState> | null
  /** Until the state after the attempt has been read. */
  isBusy: boolean
  progress: MergeProgress | null
  ended: Ended | null
  make: (attempt: Promise<Ended>) => void
  forget: () => void
}

type Latest = { count: number; before: Attempts['state']; readAt: number; ended: Ended | null }

/** A worktree's merge, and the result of the latest attempt. Unmounting stops a running attempt. */
export function useAttempts(root: string): Attempts {
  const { reply, version } = useDiskQuery('merge.state', { root })
  const [latest, setLatest] = useState<Latest>({ count: 0, before: null, readAt: 0, ended: null })
  const progress = useMergeProgress(root, latest.count)
  const statuses = useSessions(({ byId }) =>
    Object.values(byId)
      .flatMap((summary) => (summary.root === root ? summary.status : []))
      .join(),
  )
  useEffect(() => void rereadDisk(), [statuses])
  useEffect(() => () => void request('merge.stop', { root }), [root])

  const isBusy = version < latest.readAt
  return {
    state: isBusy ? latest.before : reply,
    isBusy,
    progress: isBusy ? progress : null,
    ended: isBusy ? null : latest.ended,
    make(attempt) {
      const begun = { count: latest.count + 1, before: reply }
      setLatest({ ...begun, readAt: Infinity, ended: null })
      void attempt.then((ended) => setLatest({ ...begun, readAt: rereadDisk(), ended }))
    },
    forget: () => setLatest({ ...latest, ended: null }),
  }
}
