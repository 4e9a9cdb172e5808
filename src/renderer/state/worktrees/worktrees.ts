import { create } from 'zustand'
import { useShallow } from 'zustand/react/shallow'
import type { Project } from '#contract/app-state'
import type { Worktree, WorktreeList } from '#contract/worktrees'
import { useApp } from '../core/app-state'
import { request } from '../core/bridge'
import { openOverlay } from '../core/view'

export interface Worktrees {
  /** By project folder. */
  lists: Record<string, WorktreeList>
  /** Rises with each change that main announces, new output of a set-up included. */
  version: number
}

export const useWorktrees = create<Worktrees>(() => ({ lists: {}, version: 0 }))

export function findList({ lists }: Worktrees, root: string): WorktreeList | undefined {
  return Object.values(lists).find((list) => list.worktrees.some((worktree) => worktree.root === root))
}

export function findWorktree(state: Worktrees, root: string): Worktree | undefined {
  return findList(state, root)?.worktrees.find((worktree) => worktree.root === root)
}

/** Any checkout, the project folder included. */
export function useWorktree(root: string): Worktree | undefined {
  return useWorktrees((state) => findWorktree(state, root))
}

/** The list that holds this checkout. */
export function useWorktreeList(root: string): WorktreeList | undefined {
  return useWorktrees((state) => findList(state, root))
}

export function canMakeWorktree(state: Worktrees, root: string): boolean {
  const list = findList(state, root)
  return list !== undefined && !list.unavailable
}

export function useCanMakeWorktree(root: string): boolean {
  return useWorktrees((state) => canMakeWorktree(state, root))
}

/** The checkouts whose sessions a tab shows, its own first. */
export function listRoots(
  { lists }: Worktrees,
  { root, origin }: Pick<Project, 'root' | 'origin'>,
): string[] {
  const listed = root === origin ? (lists[origin]?.worktrees ?? []) : []
  return [...new Set([root, ...listed.map((worktree) => worktree.root)])]
}

export function useRoots(project: Project): string[] {
  return useWorktrees(useShallow((state) => listRoots(state, project)))
}

/** The tab to show a checkout's session in: the one on screen if it can, else its own, else its project's. */
export function tabFor(root: string): Project | undefined {
  const { projects, activeRoot } = useApp.getState()
  const tabs = projects.filter((project) => listRoots(useWorktrees.getState(), project).includes(root))
  return tabs.find((tab) => tab.root === activeRoot) ?? tabs.find((tab) => tab.root === root) ?? tabs[0]
}

/** The worktrees that were given one task together with this one. Empty unless two or more are left. */
export function useTrialWorktrees(root: string): Worktree[] {
  return useWorktrees(
    useShallow((state) => {
      const trial = findWorktree(state, root)?.trial
      const tried = findList(state, root)?.worktrees.filter((one) => trial && one.trial === trial) ?? []
      return tried.length > 1 ? tried : []
    }),
  )
}

async function readList(root: string): Promise<void> {
  const reply = await request('worktree.list', { root })
  if (!reply.ok) return
  const list = reply.value
  useWorktrees.setState((state) =>
    JSON.stringify(state.lists[list.origin]) === JSON.stringify(list)
      ? state
      : { lists: { ...state.lists, [list.origin]: list } },
  )
}

/** By tab. One request runs at a time, and all callers in the meantime share the next request. */
const readings = new Map<string, { done: Promise<void>; hasBegun: boolean }>()

/** Resolves once the list is at least as new as this call. */
export function loadWorktrees(root: string): Promise<void> {
  const last = readings.get(root)
  if (last && !last.hasBegun) return last.done
  const reading = {
    hasBegun: false,
    done: Promise.resolve(last?.done).then((): Promise<void> => {
      reading.hasBegun = true
      return readList(root)
    }),
  }
  readings.set(root, reading)
  return reading.done
}

export function askToArchive(root: string): void {
  openOverlay({ kind: 'archive', roots: [root] })
}

export function openComparison(root: string): void {
  openOverlay({ kind: 'compare', root })
}
