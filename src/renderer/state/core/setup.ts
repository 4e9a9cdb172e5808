import { create } from 'zustand'
import type { Setup } from '#contract/worktrees'
import { perform } from './refusals'
import { loadWorktrees } from '../worktrees/worktrees'

/** By root: true for a set-up that was started from this window, and false once it has been dismissed. */
const useShown = create<Record<string, boolean | undefined>>(() => ({}))

export function showSetup(root: string, isShown: boolean): void {
  useShown.setState({ [root]: isShown })
}

/** A set-up that passed in an earlier run of the app is not shown. */
export function useIsSetupShown(root: string, { status }: Setup): boolean {
  return useShown((shown) => status === 'running' || (shown[root] ?? status !== 'passed'))
}

export async function runSetup(root: string, command: string): Promise<boolean> {
  showSetup(root, true)
  return (await perform('worktree.runSetup', { root, command })).ok
}

export function stopSetup(root: string): void {
  void perform('worktree.stopSetup', { root })
}

export async function initSubmodules(root: string): Promise<void> {
  await perform('worktree.initSubmodules', { root })
  await loadWorktrees(root)
}
