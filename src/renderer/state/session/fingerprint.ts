// A check is green only for the files that it ran on, and the user may edit those at any time.
import { useEffect } from 'react'
import { create } from 'zustand'
import type { CheckRun } from '#contract/verdict'
import { request } from '../core/bridge'
import { useDisk } from '../review/disk'
import { useConversation } from './conversation'

/** Only the files that a panel shows are watched, so the others are looked at now and then. */
const POLL_MS = 3000
/** In a large project, the pause is this many times as long as a reading. */
const REST_FACTOR = 20

interface Reading {
  /** `null` where the files cannot be listed. */
  files: string | null
  /** The session's checks when the reading began. A later run may have seen later files. */
  checks: readonly CheckRun[]
}

const useReadings = create<Record<string, Reading | undefined>>(() => ({}))
const followers = new Map<string, { count: number; stop: () => void }>()

function follow(root: string): () => void {
  let timer: ReturnType<typeof setTimeout> | undefined
  let state: 'idle' | 'reading' | 'outdated' | 'stopped' = 'idle'

  function poll(): void {
    if (document.hasFocus()) void read()
    else timer = setTimeout(poll, POLL_MS)
  }
  function finish(reading: Reading, durationMs: number): void {
    if (state === 'stopped') return
    useReadings.setState({ [root]: reading })
    timer =
      state === 'outdated'
        ? setTimeout(() => void read())
        : setTimeout(poll, Math.max(POLL_MS, durationMs * REST_FACTOR))
    state = 'idle'
  }
  async function read(): Promise<void> {
    state = state === 'idle' ? 'reading' : 'outdated'
    if (state === 'outdated') return
    clearTimeout(timer)
    const { checks } = useConversation.getState().transcript.tally
    const startedAt = performance.now()
    const reply = await request('checks.fingerprint', { root })
    finish({ files: reply.ok ? reply.value : null, checks }, performance.now() - startedAt)
  }

  const subscriptions = [
    useDisk.subscribe(() => void read()),
    useConversation.subscribe(({ transcript }, before) => {
      if (transcript.tally.checks !== before.transcript.tally.checks) void read()
    }),
  ]
  void read()
  return () => {
    state = 'stopped'
    clearTimeout(timer)
    for (const unsubscribe of subscriptions) unsubscribe()
    useReadings.setState({ [root]: undefined })
  }
}

/**
 * The runs, marked stale where the files are no longer those that they ran on.
 * `isCompared` is false until that is known, and nothing is shown in green meanwhile.
 */
export function useCurrentRuns(
  root: string,
  runs: readonly CheckRun[],
): { runs: CheckRun[]; isCompared: boolean } {
  const isNeeded = runs.some(({ files, stale }) => files && !stale)
  useEffect(() => {
    if (!isNeeded) return undefined
    const follower = followers.get(root) ?? { count: 0, stop: follow(root) }
    followers.set(root, follower)
    follower.count += 1
    return () => {
      if (--follower.count > 0) return
      follower.stop()
      followers.delete(root)
    }
  }, [root, isNeeded])

  const reading = useReadings((readings) => readings[root])
  const isLatest = useConversation(({ transcript }) => transcript.tally.checks === reading?.checks)
  const isElsewhere = ({ files, filesBefore }: CheckRun): boolean =>
    Boolean(files && reading?.files) && reading?.files !== files && reading?.files !== filesBefore
  // A run that ended after the reading began cannot be compared with it.
  const isNewer = (run: CheckRun): boolean =>
    !isLatest && !reading?.checks.some(({ files }) => files === run.files)
  return {
    runs: runs.map((run) => (isElsewhere(run) && !isNewer(run) ? { ...run, stale: true } : run)),
    isCompared: !isNeeded || (reading !== undefined && !runs.some((run) => isElsewhere(run) && isNewer(run))),
  }
}
