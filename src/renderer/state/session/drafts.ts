import { z } from 'zod'
import type { ImagePart } from '#contract/messages'
import { defineDrafts, useDraftValue } from '../core/drafts'
import { attach, takeAttachments } from './attachments'
import { moveGoalDraft } from './goals'

const messages = defineDrafts('message', z.string())

export function getDraft(sessionId: string): string {
  return messages.get(sessionId) ?? ''
}

export function useDraft(sessionId: string): string {
  return useDraftValue(messages, sessionId) ?? ''
}

export function useHasDraft(sessionId: string): boolean {
  return messages.store(() => /\S/.test(getDraft(sessionId)))
}

export function setDraft(sessionId: string, text: string): void {
  messages.set(sessionId, text || undefined)
}

export function joinMessages(...texts: string[]): string {
  return texts.filter((text) => text.trim()).join('\n\n')
}

/** Puts a message back in the box without losing what has been typed there. */
export function prependDraft(sessionId: string, text: string, images: readonly ImagePart[] = []): void {
  attach(sessionId, images)
  const draft = getDraft(sessionId)
  if (draft !== text) setDraft(sessionId, joinMessages(text, draft))
}

export function moveDraft(from: string, to: string): void {
  prependDraft(to, getDraft(from), takeAttachments(from))
  setDraft(from, '')
  moveGoalDraft(from, to)
}

/** Ends with a line break, so that the next typed text is not on the closing fence's line. */
export function appendBlock(sessionId: string, block: string): void {
  setDraft(sessionId, `${joinMessages(getDraft(sessionId).trimEnd(), block)}\n`)
}
