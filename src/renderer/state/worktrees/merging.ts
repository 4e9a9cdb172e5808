import { useEffect } from 'react'
import { create } from 'zustand'
import type { Goal, Standing, Standings } from '#contract/merging'
import { onEvent, request } from '../core/bridge'
import { useDisk } from '../review/disk'
import { openOverlay } from '../core/view'

/** The least time between two readings, and the most while the window is on screen. */
const REST_MS = 1000
const SLOW_MS = 20_000

/** By project folder. */
const useStandings = create<Record<string, Standings>>(() => ({}))

export function useStanding(root: string): Standing | undefined {
  return useStandings((all) =>
    Object.values(all)
      .flatMap(({ standings }) => standings)
      .find((standing) => standing.root === root),
  )
}

export function useIsGitTooOld(): boolean {
  return useStandings((all) => Object.values(all).some(({ isGitTooOld }) => isGitTooOld))
}

function watchStandings(origin: string): () => void {
  let isWatching = true
  let isReading = false
  let isStale = false

  async function read(): Promise<void> {
    isStale = true
    if (isReading || !isWatching || document.hidden) return
    isReading = true
    isStale = false
    const began = performance.now()
    const reply = await request('merge.standings', { root: origin })
    const isNew = reply.ok && JSON.stringify(reply.value) !== JSON.stringify(useStandings.getState()[origin])
    if (isNew) useStandings.setState({ [origin]: reply.value })
    // In a large repository, git rests for at least as long as it worked.
    await new Promise((resolve) => setTimeout(resolve, Math.max(REST_MS, performance.now() - began)))
    isReading = false
    if (isStale) await read()
  }
  const refresh = (): void => {
    if (useStandings.getState()[origin]?.standings.length !== 0) void read()
  }
  const look = (): void => void read()

  look()
  const timer = setInterval(refresh, SLOW_MS)
  window.addEventListener('focus', look)
  document.addEventListener('visibilitychange', look)
  const leaveDisk = useDisk.subscribe(refresh)
  const leaveEvents = onEvent((event) => {
    if (event.type === 'worktrees-changed' && event.origin === origin) look()
    if (event.type === 'summary') refresh()
  })
  return () => {
    isWatching = false
    clearInterval(timer)
    window.removeEventListener('focus', look)
    document.removeEventListener('visibilitychange', look)
    leaveDisk()
    leaveEvents()
  }
}

/** Keeps the standings of a project's checkouts live for as long as it is mounted. */
export function useWatchStandings(origin: string): void {
  useEffect(() => watchStandings(origin), [origin])
}

export function openMerge(root: string, goal: Goal = 'land'): void {
  openOverlay({ kind: 'merge', root, goal })
}
