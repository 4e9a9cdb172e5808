import { create } from 'zustand'
import type { Project } from '#contract/app-state'
import { perform } from './refusals'

/** By project root: the items put off with "Not now", or `recalled` once the user has asked to see them. */
const usePostponed = create<Record<string, string[] | 'recalled' | undefined>>(() => ({}))

function idsOf(project: Project): string[] {
  return project.untrusted.map((item) => item.id)
}

/** Trusts the items of this very `project`, which are those on screen. */
export function trustProject(project: Project): void {
  usePostponed.setState({ [project.root]: undefined })
  void perform('project.trust', { root: project.root, items: idsOf(project) })
}

export function postponeTrust(project: Project): void {
  usePostponed.setState({ [project.root]: idsOf(project) })
}

export function recallTrust(root: string): void {
  usePostponed.setState({ [root]: 'recalled' })
}

/** Why a trusted project's dialog is up, or `null` while it is not. */
export function useTrustRequest(project: Project): 'changed' | 'recalled' | null {
  const postponed = usePostponed((all) => all[project.root])
  if (postponed === 'recalled') return project.untrusted.length > 0 ? 'recalled' : null
  return idsOf(project).some((id) => !postponed?.includes(id)) ? 'changed' : null
}

export function settleRecall(root: string): void {
  if (usePostponed.getState()[root] === 'recalled') usePostponed.setState({ [root]: undefined })
}
