import i18next from 'i18next'
import { create } from 'zustand'
import { persist } from 'zustand/middleware'
import { isWorking, useConversation } from '../session/conversation'
import { perform } from '../core/refusals'
import type { SessionRef } from '../session/sessions'
import { showLatest } from '../core/view'

const MAX_QUOTED_LINES = 12
const MAX_QUOTED_CHARACTERS = 300
const CONTEXT_LINES = 5

export interface LineComment {
  id: string
  path: string
  /** Counted from 1, both included. */
  first: number
  last: number
  /** The start of those lines, as they were when the comment was made. */
  quote: string[]
  text: string
  /** What is in its box, while that is open. */
  draft?: string
}

const NONE: LineComment[] = []

const useAllComments = create<Record<string, LineComment[]>>()(persist(() => ({}), { name: 'comments' }))

export function useComments(sessionId: string): LineComment[] {
  return useAllComments((all) => all[sessionId] ?? NONE)
}

function update(sessionId: string, change: (comments: LineComment[]) => LineComment[]): void {
  useAllComments.setState(({ [sessionId]: old = NONE, ...others }) => {
    const comments = change(old)
    return comments.length > 0 ? { ...others, [sessionId]: comments } : others
  }, true)
}

export function getCommentText({ draft, text }: LineComment): string {
  return (draft ?? text).trim()
}

function quoted(line: string): string {
  return line.slice(0, MAX_QUOTED_CHARACTERS)
}

/** Opens an empty comment on lines of `text`, and gives its id. */
export function addComment(
  sessionId: string,
  path: string,
  text: string,
  first: number,
  last: number,
): string {
  const id = crypto.randomUUID()
  const quote = text
    .split('\n')
    .slice(first - 1, Math.min(last, first - 1 + MAX_QUOTED_LINES))
    .map(quoted)
  update(sessionId, (comments) => [
    ...comments.filter((comment) => comment.text || comment.draft),
    { id, path, first, last, quote, text: '', draft: '' },
  ])
  return id
}

export function changeComment(sessionId: string, id: string, change: Partial<LineComment>): void {
  update(sessionId, (comments) =>
    comments.map((comment) => (comment.id === id ? { ...comment, ...change } : comment)),
  )
}

export function removeComment(sessionId: string, id: string): void {
  update(sessionId, (comments) => comments.filter((comment) => comment.id !== id))
}

export function dropComments(sessionId: string): void {
  update(sessionId, () => [])
}

/**
 * Moves a file's comments after an edit. Of the places that have a comment's code, or of all if none has,
 * it takes the one with most of the same lines around it, and then the nearest.
 */
export function followCode(sessionId: string, path: string, previous: string, text: string): void {
  const comments = useAllComments.getState()[sessionId]?.filter((comment) => comment.path === path) ?? []
  if (comments.length === 0) return
  const before = previous === text ? [] : previous.split('\n').map(quoted)
  const lines = text.split('\n').map(quoted)
  for (const { id, first, last, quote } of comments) {
    const top = Math.max(0, first - 1 - CONTEXT_LINES)
    const context = before.slice(top, first + CONTEXT_LINES)
    const all = lines.map((_, start) => start + 1 - first)
    const withCode = all.filter((_, start) => quote.every((line, offset) => lines[start + offset] === line))
    const [best] = (withCode.length > 0 ? withCode : all)
      .map((shift) => ({
        shift,
        same: context.filter((line, at) => lines[top + at + shift] === line).length,
      }))
      .sort((one, other) => other.same - one.same || Math.abs(one.shift) - Math.abs(other.shift))
    if (best?.shift) changeComment(sessionId, id, { first: first + best.shift, last: last + best.shift })
  }
}

/** Sends them as one message, which waits for the end of a running turn. A refusal puts them back. */
export async function sendComments(session: SessionRef): Promise<void> {
  const comments = (useAllComments.getState()[session.sessionId] ?? NONE).filter(getCommentText)
  if (comments.length === 0) return
  const paragraphs = comments
    .sort((one, other) => one.path.localeCompare(other.path) || one.first - other.first)
    .map((comment) => {
      const { path, first, last, quote } = comment
      const place = first === last ? `${path}:${first}` : `${path}:${first}-${last}`
      return [place, ...quote.map((line) => `> ${line}`), getCommentText(comment)].join('\n')
    })
  const text = [i18next.t('comments.lead', { count: comments.length }), ...paragraphs].join('\n\n')

  dropComments(session.sessionId)
  showLatest()
  const when = isWorking(useConversation.getState()) ? 'queue' : 'now'
  const reply = await perform('session.send', { ...session, text, when })
  if (!reply.ok) update(session.sessionId, (newer) => [...comments, ...newer])
}
