import { create } from 'zustand'

const PREFIX = 'draft:'

const useDrafts = create<Record<string, string>>(() => ({}))

export function draftOf(sessionId: string): string {
  return useDrafts.getState()[sessionId] ?? localStorage.getItem(PREFIX + sessionId) ?? ''
}

export function useDraft(sessionId: string): string {
  return useDrafts(() => draftOf(sessionId))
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
