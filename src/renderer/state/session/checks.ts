import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { ProjectChecks } from '#contract/project-checks'
import { type Reply, request } from '../core/bridge'
import { useExtensionsVersion } from '../core/extensions'
import { useQuery } from '../core/query'
import { showRefusal } from '../core/refusals'
import { openOverlay, showLatest } from '../core/view'
import { tabFor } from '../worktrees/worktrees'
import type { SessionRef } from './sessions'

/** One line of the checks dialog. */
export interface CheckChoice {
  command: string
  isChosen: boolean
  /** Where a suggestion comes from. */
  file?: string | null
}

interface ChecksState {
  /** The dialog's unsaved edits, by project folder. */
  drafts: Record<string, CheckChoice[] | undefined>
  /** The project folders whose summaries no longer offer the suggested checks. */
  declined: Record<string, true | undefined>
  /** By session id: Run checks has no result yet. */
  requested: Record<string, boolean | undefined>
}

export const useChecks = create<ChecksState>()(
  persist((): ChecksState => ({ drafts: {}, declined: {}, requested: {} }), {
    name: 'checks',
    partialize: ({ drafts, declined }) => ({ drafts, declined }),
  }),
)

/** A project's worktrees share its checks. */
export function findOrigin(root: string): string {
  return tabFor(root)?.origin ?? root
}

export function setChecksDraft(root: string, choices: CheckChoice[] | undefined): void {
  useChecks.setState(({ drafts }) => ({ drafts: { ...drafts, [findOrigin(root)]: choices } }))
}

export function declineChecks(root: string): void {
  useChecks.setState(({ declined }) => ({ declined: { ...declined, [findOrigin(root)]: true } }))
}

/** Read again when the settings change. */
export function useProjectChecks(root: string, isDue = true): Reply<'checks.suggest'> | null {
  return useQuery('checks.suggest', isDue ? { root } : null, useExtensionsVersion(root))
}

export function listRecommended({ suggestions }: ProjectChecks): string[] {
  return suggestions.flatMap(({ command, isRecommended }) => (isRecommended ? command : []))
}

/** In a project without checks, the user chooses them first. */
export async function runChecks(session: SessionRef): Promise<void> {
  const mark = (isRequested: boolean): void => {
    useChecks.setState(({ requested }) => ({ requested: { ...requested, [session.sessionId]: isRequested } }))
  }
  showLatest()
  mark(true)
  const reply = await request('checks.run', session)
  mark(false)
  if (reply.ok) return
  if (reply.code !== 'no-checks') return showRefusal(reply)
  openOverlay({
    kind: 'checks',
    root: session.root,
    next: { action: 'run', start: () => void runChecks(session) },
  })
}
