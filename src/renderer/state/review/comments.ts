import i18next from 'i18next'
import { z } from 'zod'
import { formatPlace, type ReviewFinding } from '#contract/code-review'
import { locateExcerpt, splitForQuoting, takeExcerpt } from '#contract/excerpts'
import { defineDrafts, useDraftValue } from '../core/drafts'
import { perform } from '../core/refusals'
import type { SessionRef } from '../session/sessions'
import { showLatest } from '../core/view'
import { findCurrentLine, markFindings } from './findings'

const commentSchema = z.object({
  id: z.string(),
  path: z.string(),
  /** Counted from 1, both included. */
  first: z.number(),
  last: z.number(),
  /** The start of those lines, as they were when the comment was made. */
  quote: z.array(z.string()),
  text: z.string(),
  /** What is in its box, while that is open. */
  draft: z.string().optional(),
})
export type LineComment = z.infer<typeof commentSchema>

const NONE: LineComment[] = []

/** Both by session. `findings` are ids. */
const allComments = defineDrafts('comments', z.array(commentSchema))
const discarded = defineDrafts(
  'discarded-comments',
  z.object({ comments: z.array(commentSchema), findings: z.array(z.string()) }),
)

export function useComments(sessionId: string): LineComment[] {
  return useDraftValue(allComments, sessionId) ?? NONE
}

function update(sessionId: string, change: (comments: LineComment[]) => LineComment[]): void {
  const comments = change(allComments.get(sessionId) ?? NONE)
  allComments.set(sessionId, comments.length > 0 ? comments : undefined)
}

export function getCommentText({ draft, text }: LineComment): string {
  return (draft ?? text).trim()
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
  const { quote } = takeExcerpt(splitForQuoting(text), first, last)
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

function takeComments(sessionId: string): LineComment[] {
  const comments = (allComments.get(sessionId) ?? NONE).filter(getCommentText)
  allComments.set(sessionId, undefined)
  return comments
}

/** Discards all comments and dismisses the findings. They can be brought back until `forgetDiscarded`. */
export function discardComments(session: SessionRef, findings: ReviewFinding[]): void {
  const earlier = discarded.get(session.sessionId)
  discarded.set(session.sessionId, {
    comments: [...(earlier?.comments ?? []), ...takeComments(session.sessionId)],
    findings: [...(earlier?.findings ?? []), ...findings.map(({ id }) => id)],
  })
  void markFindings(session, findings, 'dismissed')
}

export function useDiscardedCount(sessionId: string): number {
  const { comments = [], findings = [] } = useDraftValue(discarded, sessionId) ?? {}
  return comments.length + findings.length
}

export function forgetDiscarded(sessionId: string): void {
  discarded.set(sessionId, undefined)
}

export function restoreDiscarded(session: SessionRef): void {
  const { comments = [], findings: ids = [] } = discarded.get(session.sessionId) ?? {}
  update(session.sessionId, (newer) => [...comments, ...newer])
  forgetDiscarded(session.sessionId)
  if (ids.length > 0) void perform('review.mark', { ...session, ids, state: 'open' })
}

/** Moves a file's comments after an edit. */
export function followCode(sessionId: string, path: string, previous: string, text: string): void {
  const comments = allComments.get(sessionId)?.filter((comment) => comment.path === path) ?? []
  if (comments.length === 0) return
  const before = previous === text ? [] : splitForQuoting(previous)
  const lines = splitForQuoting(text)
  for (const { id, first, last, quote } of comments) {
    const { line } = locateExcerpt(lines, first, { ...takeExcerpt(before, first), quote })
    if (line !== first) changeComment(sessionId, id, { first: line, last: last + line - first })
  }
}

/** A comment or a finding, as a message gives it. */
interface Remark {
  path: string | null
  line: number | null
  last?: number
  quote: string[]
  text: string
}

function formatRemark(remark: Remark): string {
  const { line, last = line, quote, text } = remark
  const place = formatPlace(remark) + (last === line ? '' : `-${last}`)
  return [...(place ? [place] : []), ...quote.map((code) => `> ${code}`), text].join('\n')
}

/** The ids of the findings that are on their way, so that a second click sends nothing. */
const sending = new Set<string>()

/** Sends one message, which waits for the end of a running turn. Returns whether it was taken. */
async function send(
  session: SessionRef,
  comments: LineComment[],
  offered: ReviewFinding[],
): Promise<boolean> {
  const findings = offered.filter(({ id }) => !sending.has(id))
  if (comments.length + findings.length === 0) return true
  for (const { id } of findings) sending.add(id)
  const remarks = comments.map((one): Remark => ({ ...one, line: one.first, text: getCommentText(one) }))
  for (const finding of findings) {
    const severity = i18next.t(`review.severity.${finding.severity}`)
    remarks.push({
      path: finding.path,
      line: await findCurrentLine(session, finding),
      quote: finding.excerpt?.quote ?? [],
      text: i18next.t('review.sentAs', { severity, text: finding.text }),
    })
  }
  remarks.sort(
    (one, other) => (one.path ?? '').localeCompare(other.path ?? '') || (one.line ?? 0) - (other.line ?? 0),
  )
  const lead = i18next.t('comments.lead', { count: remarks.length })
  const caveat = findings.length > 0 ? [i18next.t('review.sentCaveat')] : []
  const text = [lead, ...remarks.map(formatRemark), ...caveat].join('\n\n')

  showLatest()
  // The queue sends at once while the session is idle.
  const reply = await perform('session.send', { ...session, text, when: 'queue' })
  if (reply.ok) await markFindings(session, findings, 'sent')
  for (const { id } of findings) sending.delete(id)
  return reply.ok
}

/** Sends all the user's comments, and with them these findings. A refusal puts the comments back. */
export async function sendComments(session: SessionRef, findings: ReviewFinding[]): Promise<void> {
  const comments = takeComments(session.sessionId)
  if (!(await send(session, comments, findings)))
    update(session.sessionId, (newer) => [...comments, ...newer])
}

export async function sendFindings(session: SessionRef, findings: ReviewFinding[]): Promise<void> {
  await send(session, [], findings)
}
