import { create } from 'zustand'
import type { Project } from '#contract/app-state'
import { reloadPermissions, usePermissionsView } from './permissions'
import { perform } from './refusals'

/** The project folder or a worktree, with what its own settings hold that is not trusted yet. */
export type Checkout = Pick<Project, 'root' | 'untrusted'>

/** By root: the items put off with "Not now", or `recalled` once the user has asked to see them. */
const usePostponed = create<Record<string, string[] | 'recalled' | undefined>>(() => ({}))

function listItemIds(project: Checkout): string[] {
  return project.untrusted.map((item) => item.id)
}

/** Trusts the items of this very `project`, which are those on screen. */
export function trustProject(project: Checkout): void {
  usePostponed.setState({ [project.root]: undefined })
  void perform('tab.trust', { root: project.root, items: listItemIds(project) }).then(reloadPermissions)
}

export function postponeTrust(project: Checkout): void {
  usePostponed.setState({ [project.root]: listItemIds(project) })
}

export function recallTrust(root: string): void {
  usePostponed.setState({ [root]: 'recalled' })
}

/** Why a trusted project's dialog is up, or `null` while it is not. */
export function useTrustRequest(project: Checkout): 'changed' | 'recalled' | null {
  const postponed = usePostponed((all) => all[project.root])
  if (postponed === 'recalled') return project.untrusted.length > 0 ? 'recalled' : null
  return listItemIds(project).some((id) => !postponed?.includes(id)) ? 'changed' : null
}

export function endRecall(root: string): void {
  if (usePostponed.getState()[root] === 'recalled') usePostponed.setState({ [root]: undefined })
}

/** The checkout that the session on screen works in. */
export function useCheckout(tab: Project, root: string): Checkout {
  const view = usePermissionsView()
  return root === tab.root ? tab : { root, untrusted: view?.untrusted ?? [] }
}
