import { z } from 'zod'
import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import type { ProjectChecks } from '#contract/project-checks'
import { type Reply, request } from '../core/bridge'
import { defineDrafts } from '../core/drafts'
import { useExtensionsVersion } from '../core/extensions'
import { useQuery } from '../core/query'
import { showRefusal } from '../core/refusals'
import { openOverlay, showLatest } from '../core/view'
import { tabFor } from '../worktrees/worktrees'
import type { SessionRef } from './sessions'

/** One line of the form. `file` is where a suggestion comes from. */
const choiceSchema = z.object({ command: z.string(), isChosen: z.boolean(), file: z.string().nullish() })
export type CheckChoice = z.infer<typeof choiceSchema>

/** By project folder. */
export const checksDrafts = defineDrafts('checks', z.array(choiceSchema))

interface ChecksState {
  /** The project folders whose summaries no longer offer the suggested checks. */
  declined: Record<string, true | undefined>
  /** By session id: Run checks has no result yet. */
  requested: Record<string, boolean | undefined>
}

export const useChecks = create<ChecksState>()(
  persist((): ChecksState => ({ declined: {}, requested: {} }), {
    name: 'checks',
    partialize: ({ declined }) => ({ declined }),
  }),
)

/** A project's worktrees share its checks. */
export function findOrigin(root: string): string {
  return tabFor(root)?.origin ?? root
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
