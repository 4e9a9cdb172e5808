// A check is green only for the files that it ran on, and the user may edit those at any time.
import { useEffect } from 'react'
import { create } from 'zustand'
import type { CheckRun } from '#contract/verdict'
import { request } from '../core/bridge'
import { useDisk, watchFiles } from '../review/disk'
import { useConversation } from './conversation'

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

  function finish(reading: Reading, durationMs: number): void {
    if (state === 'stopped') return
    useReadings.setState({ [root]: reading })
    // In a large project whose files keep changing, the rest is as long as a reading.
    if (state === 'outdated') timer = setTimeout(() => void read(), durationMs)
    state = 'idle'
  }
  /** Leaving the terminal may end an edit in a folder that is not watched. */
  function readUnwatched(): void {
    if (!useDisk.getState().isComplete) void read()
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
    watchFiles({ root, files: [], folders: [], repository: true }),
    useDisk.subscribe(() => void read()),
    useConversation.subscribe(({ transcript }, before) => {
      const { tally, comparison } = before.transcript
      if (transcript.tally.checks !== tally.checks || transcript.comparison !== comparison) void read()
    }),
  ]
  document.addEventListener('focusin', readUnwatched)
  void read()
  return () => {
    state = 'stopped'
    clearTimeout(timer)
    document.removeEventListener('focusin', readUnwatched)
    for (const unsubscribe of subscriptions) unsubscribe()
    useReadings.setState({ [root]: undefined })
  }
}

/** The fingerprint of the files as they are now, kept current while it is needed. */
export function useReading(root: string, isNeeded: boolean): Reading | undefined {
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

  return useReadings((readings) => readings[root])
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
  const reading = useReading(root, isNeeded)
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
