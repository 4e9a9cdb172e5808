import type { SessionState } from '#contract/events'
import { MAX_MESSAGE_IMAGES } from '#contract/messages'
import { attachmentsOf } from './attachments'
import { request } from '../core/bridge'
import { draftOf, joinMessages, prependDraft } from './drafts'
import type { SessionRef } from './sessions'

/** The ids of those that are in a box already, though the engine may still list them. */
const taken = new Set<string>()

/** Puts what the engine has returned into the box, ahead of what was typed since. Only then may the engine forget it. */
export function takeReturned(session: SessionRef, { returned, heldElsewhere }: SessionState): void {
  if (heldElsewhere || returned.length === 0) return
  let room = MAX_MESSAGE_IMAGES - attachmentsOf(session.sessionId).length
  // Those whose images do not fit come once the box has been sent.
  const messages = returned.filter(({ id, images }) => !taken.has(id) && (room -= images.length) >= 0)
  if (messages.length === 0) return

  const text = joinMessages(...messages.map((message) => message.text))
  // After a crash between the two steps, the box has the text already.
  const hasText = draftOf(session.sessionId).startsWith(`${text}\n\n`)
  prependDraft(
    session.sessionId,
    hasText ? '' : text,
    messages.flatMap(({ images }) => images),
  )
  for (const { id } of messages) {
    taken.add(id)
    void request('session.unqueue', { ...session, messageId: id })
  }
}
