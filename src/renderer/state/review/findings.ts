import { useMemo } from 'react'
import { create } from 'zustand'
import {
  type FindingState,
  listOpenFindings,
  parseReviewArgument,
  type ReviewFinding,
} from '#contract/code-review'
import { locateExcerpt, splitForQuoting } from '#contract/excerpts'
import type { Scope } from '#contract/review'
import { request } from '../core/bridge'
import { getPanelView, setPanelView, showPanelTab } from '../core/panel'
import { perform } from '../core/refusals'
import { showLatest } from '../core/view'
import { useConversation } from '../session/conversation'
import { prependDraft } from '../session/drafts'
import type { SessionRef } from '../session/sessions'

/** The finding that the diff has yet to scroll to. */
export const useFindingRequest = create<string | null>(() => null)

export function endFindingRequest(): void {
  useFindingRequest.setState(null, true)
}

/** Those of the session on screen that are neither dismissed nor sent. */
export function useOpenFindings(): ReviewFinding[] {
  const reviews = useConversation(({ transcript }) => transcript.reviews)
  return useMemo(() => Object.values(reviews).flatMap(listOpenFindings), [reviews])
}

export function useIsReviewing(): boolean {
  return useConversation(({ transcript }) => Object.values(transcript.reviews).some(({ result }) => !result))
}

export async function runReview(session: SessionRef, scopes: Scope[], focus: string): Promise<boolean> {
  const { sessionId } = session
  const shown = getPanelView(sessionId).scope
  showLatest()
  const reply = await perform('review.run', { ...session, scopes, focus })
  // Another scope may have been reviewed. The panel follows, unless the user has chosen one meanwhile.
  if (reply.ok && getPanelView(sessionId).scope === shown && reply.value.scope.kind !== shown.kind)
    setPanelView(sessionId, { scope: reply.value.scope })
  return reply.ok
}

/** `/review`. A refusal puts the typed focus back into the message box. */
export async function runTypedReview(session: SessionRef, argument: string): Promise<void> {
  const { scopes, focus } = parseReviewArgument(argument, getPanelView(session.sessionId).scope)
  if (!(await runReview(session, scopes, focus)) && focus)
    prependDraft(session.sessionId, `/review ${argument}`)
}

export function stopReview(session: SessionRef): void {
  void perform('review.stop', session)
}

export async function markFindings(
  session: SessionRef,
  findings: readonly ReviewFinding[],
  state: FindingState,
): Promise<void> {
  if (findings.length > 0)
    await perform('review.mark', { ...session, ids: findings.map(({ id }) => id), state })
}

export function showFinding({ sessionId }: SessionRef, scope: Scope, { id, path }: ReviewFinding): void {
  setPanelView(sessionId, { scope, ...(path && { changed: path }) })
  useFindingRequest.setState(id, true)
  showPanelTab('changes')
}

/** The finding's line in the file as it is on disk now. */
export async function findCurrentLine(
  session: SessionRef,
  { path, line, excerpt }: ReviewFinding,
): Promise<number | null> {
  if (!path || !line || !excerpt) return line
  const reply = await request('files.read', { ...session, path })
  if (!reply.ok || reply.value.kind !== 'text') return line
  return locateExcerpt(splitForQuoting(reply.value.text), line, excerpt).line
}
