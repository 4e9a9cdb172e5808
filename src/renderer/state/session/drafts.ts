import { create } from 'zustand'
import type { ImagePart } from '#contract/messages'
import { attach, takeAttachments } from './attachments'
import { moveGoalDraft } from './goals'

const PREFIX = 'draft:'

const useDrafts = create<Record<string, string>>(() => ({}))

export function getDraft(sessionId: string): string {
  return useDrafts.getState()[sessionId] ?? localStorage.getItem(PREFIX + sessionId) ?? ''
}

export function useDraft(sessionId: string): string {
  return useDrafts(() => getDraft(sessionId))
}

export function useHasDraft(sessionId: string): boolean {
  return useDrafts(() => /\S/.test(getDraft(sessionId)))
}

export function setDraft(sessionId: string, text: string): void {
  useDrafts.setState({ [sessionId]: text })
  try {
    if (text) localStorage.setItem(PREFIX + sessionId, text)
    else localStorage.removeItem(PREFIX + sessionId)
  } catch {
    // A draft over the storage quota stays in memory; only a reload loses it.
  }
}

export function joinMessages(...messages: string[]): string {
  return messages.filter((message) => message.trim()).join('\n\n')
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
