import { attach, getAttachments, takeAttachments, whenAttached } from './attachments'
import { getDraft, joinMessages, moveDraft, prependDraft, setDraft } from './drafts'
import { modeChangesSent, setMode } from './mode'
import { dismissRefusal, perform, useRefusals } from '../core/refusals'
import { forkSession, type SessionRef } from './sessions'
import { showLatest } from '../core/view'
import { startInWorktrees, useStartPlans } from '../worktrees/worktree-start'

export async function sendMessage(session: SessionRef, text: string, when: 'now' | 'queue'): Promise<void> {
  if (when === 'now') showLatest()
  for (const { id } of useRefusals.getState().refusals) dismissRefusal(id)
  await Promise.all([modeChangesSent(), whenAttached(session.sessionId)])
  const plan = useStartPlans.getState()[session.sessionId]
  if (plan) return startInWorktrees(session, text, plan)
  const images = takeAttachments(session.sessionId)
  if (!text.trim() && images.length === 0) return
  const reply = await perform('session.send', { ...session, text: text.trimEnd(), images, when })
  if (!reply.ok) prependDraft(session.sessionId, text, images)
}

/** The box empties at once, so a second Enter sends nothing; a refusal puts the text back. */
export async function sendDraft(session: SessionRef, when: 'now' | 'queue'): Promise<void> {
  const text = getDraft(session.sessionId)
  if (!text.trim() && getAttachments(session.sessionId).length === 0) return
  setDraft(session.sessionId, '')
  await sendMessage(session, text, when)
}

/** The task is sent only after plan mode is on. */
export async function planTask(session: SessionRef, task: string, when: 'now' | 'queue'): Promise<void> {
  const isPlanning = await setMode(session, 'plan')
  if (!task) return
  if (isPlanning) await sendMessage(session, task, when)
  else prependDraft(session.sessionId, `/plan ${task}`)
}

/** Forks a session that cannot be written here, taking the unsent message along. */
export async function forkWithDraft(session: SessionRef): Promise<void> {
  const copy = await forkSession(session)
  if (copy) moveDraft(session.sessionId, copy.sessionId)
}

export async function editQueued(session: SessionRef, messageId: string): Promise<void> {
  const reply = await perform('session.unqueue', { ...session, messageId })
  if (reply.ok && reply.value !== null) {
    setDraft(session.sessionId, joinMessages(getDraft(session.sessionId), reply.value.text))
    attach(session.sessionId, reply.value.images)
  }
}

export function stopTurn(session: SessionRef): void {
  void perform('session.stop', session)
}

export function continueTurn(session: SessionRef): void {
  showLatest()
  void perform('session.continue', session)
}

export function setSessionModel(session: SessionRef, model: string): void {
  void perform('session.setModel', { ...session, model })
}
