import { z } from 'zod'
import type { Reply } from '../core/bridge'
import { defineDrafts } from '../core/drafts'
import { useConversation, useIsAnswered } from './conversation'
import { prependDraft } from './drafts'
import { useQuery } from '../core/query'
import { perform } from '../core/refusals'
import type { SessionRef } from './sessions'
import { showLatest } from '../core/view'

/** By session. */
export const summaryDrafts = defineDrafts('summary', z.string())

export function useHasMessages(): boolean {
  return useConversation(({ transcript }) => transcript.order.length > 0)
}

/** `null` before the first message, when there is no context yet. */
export function useContextView(session: SessionRef): Reply<'context.view'> | null {
  const leaf = useConversation(({ transcript }) => transcript.leaf)
  const isAnswered = useIsAnswered(session)
  return useQuery('context.view', useHasMessages() && isAnswered ? session : null, leaf)
}

export async function compact(session: SessionRef, focus: string): Promise<void> {
  showLatest()
  const reply = await perform('context.compact', { ...session, focus })
  if (!reply.ok && focus) prependDraft(session.sessionId, `/compact ${focus}`)
}

export function pinMessage(session: SessionRef, messageId: string, isPinned: boolean): void {
  void perform('context.pin', { ...session, messageId, isPinned })
}

export async function editSummary(session: SessionRef, id: string, text: string): Promise<boolean> {
  return (await perform('context.editSummary', { ...session, id, text })).ok
}
