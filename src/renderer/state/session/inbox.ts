import { useShallow } from 'zustand/react/shallow'
import type { SessionSummary } from '#contract/events'
import { type Group, STATE_GROUPS, type WorkState } from '#contract/inbox'
import { useApp } from '../core/app-state'
import { setPanelView, showPanelTab } from '../core/panel'
import { isUsable } from '../core/projects'
import { perform } from '../core/refusals'
import { findWorktree, listRoots, useWorktrees } from '../worktrees/worktrees'
import { type SessionRef, showSession, useSessions } from './sessions'

export type Listed = SessionSummary & { state: WorkState }

export function getGroup({ state }: Listed): Group {
  return STATE_GROUPS[state]
}

/** The sessions of all open projects and their worktrees that have a state. */
export function useInbox(): Listed[] {
  const tabs = useApp((app) => app.projects).filter(isUsable)
  const roots = useWorktrees(
    useShallow((state) =>
      tabs.flatMap((tab) => listRoots(state, tab)).filter((root) => !findWorktree(state, root)?.isMissing),
    ),
  )
  return useSessions(
    useShallow(({ byId }) =>
      Object.values(byId).filter((one): one is Listed => one.state !== null && roots.includes(one.root)),
    ),
  )
}

export function dismiss(session: SessionRef): Promise<unknown> {
  return perform('inbox.dismiss', session)
}

/** Shows the session with its changes. */
export async function review(session: SessionRef): Promise<void> {
  setPanelView(session.sessionId, { tab: 'changes', scope: { kind: 'session' } })
  await showSession(session)
  showPanelTab('changes')
}
