import { create } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import type { Finding, TogetherState } from '#contract/together'
import { openOverlay } from '../core/view'

/** By project folder. The engine announces every change, also of projects that are not on screen. */
export const useTogether = create<Record<string, TogetherState | undefined>>(() => ({}))

export function putTogether(state: TogetherState): void {
  useTogether.setState({ [state.origin]: state })
}

/** The current findings that name a worktree. */
export function useFindings(root: string): Finding[] {
  return useTogether(
    useShallow((all) =>
      Object.values(all)
        .flatMap((state) => state?.findings ?? [])
        .filter(({ worktrees }) => worktrees.some((worktree) => worktree.root === root)),
    ),
  )
}

export function openMergeAll(origin: string): void {
  openOverlay({ kind: 'merge-all', origin })
}
