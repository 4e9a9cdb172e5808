import { z } from 'zod'
import { command, session } from './command'
import { failureSchema } from './errors'
import { type Scope, scopeSchema } from './review'

/** Most serious first. */
export const SEVERITIES = ['high', 'medium', 'low'] as const

/** Lines of a file as they were, so that their place can be found again after the file has changed. */
const excerptSchema = z.object({
  quote: z.array(z.string()),
  /** The lines around the first quoted one. */
  context: z.array(z.string()),
})
export type Excerpt = z.infer<typeof excerptSchema>

const findingSchema = z.object({
  id: z.string(),
  /** As the panels show it, or as the reviewer wrote it if it names no known file. */
  path: z.string().nullable(),
  line: z.number().int().positive().nullable(),
  severity: z.enum(SEVERITIES),
  text: z.string(),
  /** Absent where the file had no such line. */
  excerpt: excerptSchema.optional(),
})
export type ReviewFinding = z.infer<typeof findingSchema>

/** `hidden`: a secret file, or one that a rule denies. `size`: the diff was cut or had no room. */
const leftOutSchema = z.object({ path: z.string(), reason: z.enum(['hidden', 'size', 'not-text']) })
export type LeftOutFile = z.infer<typeof leftOutSchema>

const startSchema = z.object({
  scope: scopeSchema,
  base: z.string().optional(),
  focus: z.string(),
  fileCount: z.number(),
})

const resultSchema = z.object({
  /** Only `done` gives a complete list. With `prose`, the reviewer finished and gave no list. */
  outcome: z.enum(['done', 'prose', 'unfinished', 'stopped', 'interrupted', 'failed']),
  failure: failureSchema.optional(),
  findings: z.array(findingSchema),
  /** What the reviewer said besides its list. */
  remarks: z.string(),
  leftOut: z.array(leftOutSchema),
})
export type ReviewResult = z.infer<typeof resultSchema>

const findingStateSchema = z.enum(['open', 'dismissed', 'sent'])
export type FindingState = z.infer<typeof findingStateSchema>
const markSchema = z.object({ ids: z.array(z.string()), state: findingStateSchema })

/** The model of the session reads none of these entries. */
export const reviewEntrySchemas = [
  startSchema.extend({ type: z.literal('review'), reviewId: z.string() }),
  resultSchema.extend({ type: z.literal('review-end'), reviewId: z.string() }),
  markSchema.extend({ type: z.literal('finding-state') }),
] as const
type ReviewEntry = z.infer<(typeof reviewEntrySchemas)[number]> & { at: number }

export type Review = z.infer<typeof startSchema> & ReviewResult

export function emptyResult(outcome: ReviewResult['outcome']): ReviewResult {
  return { outcome, findings: [], remarks: '', leftOut: [] }
}

/** A review as the transcript holds it. */
export interface ReviewState extends z.infer<typeof startSchema> {
  startedAt: number
  /** The replies of the reviewer so far. */
  steps: number
  /** `null` while the review runs. */
  result: ReviewResult | null
  /** By id. A finding that is not listed is open. `repeated`: a later review has the same finding. */
  states: Record<string, FindingState | 'repeated'>
}
export type Reviews = Record<string, ReviewState>

export function listOpenFindings({ result, states }: ReviewState): ReviewFinding[] {
  return result?.findings.filter(({ id }) => (states[id] ?? 'open') === 'open') ?? []
}

function markFindings(
  reviews: Reviews,
  pick: (review: ReviewState) => ReviewFinding[] | undefined,
  state: ReviewState['states'][string],
): Reviews {
  const marked = Object.entries(reviews).map(([reviewId, review]): [string, ReviewState] => {
    const states = Object.fromEntries(pick(review)?.map(({ id }) => [id, state]) ?? [])
    return [reviewId, { ...review, states: { ...review.states, ...states } }]
  })
  return Object.fromEntries(marked)
}

export function applyReviewEntry(reviews: Reviews, entry: ReviewEntry): Reviews {
  if (entry.type === 'review') {
    const { reviewId, scope, base, focus, fileCount, at: startedAt } = entry
    return {
      ...reviews,
      [reviewId]: { scope, base, focus, fileCount, startedAt, steps: 0, result: null, states: {} },
    }
  }
  if (entry.type === 'finding-state') {
    const isNamed = ({ id }: ReviewFinding): boolean => entry.ids.includes(id)
    return markFindings(reviews, ({ result }) => result?.findings.filter(isNamed), entry.state)
  }
  const review = reviews[entry.reviewId]
  if (!review) return reviews
  const isRepeated = (old: ReviewFinding): boolean =>
    entry.findings.some(({ path, text }) => path === old.path && text === old.text)
  return {
    ...markFindings(reviews, (earlier) => listOpenFindings(earlier).filter(isRepeated), 'repeated'),
    [entry.reviewId]: { ...review, result: entry },
  }
}

/** `callId` is that of a subagent's request, which may be a reviewer's. */
export function countReviewStep(reviews: Reviews, callId: string): Reviews {
  const review = reviews[callId]
  return review ? { ...reviews, [callId]: { ...review, steps: review.steps + 1 } } : reviews
}

/** `path:line`, as far as the finding names them. */
export function formatPlace({ path, line }: Pick<ReviewFinding, 'path' | 'line'>): string {
  return [path, path && line].filter(Boolean).join(':')
}

const DEFAULT_SCOPES: Scope[] = [{ kind: 'session' }, { kind: 'uncommitted' }, { kind: 'base' }]

/** Reads what follows `/review`: an optional scope such as `--base`, then the focus. */
export function parseReviewArgument(argument: string, shown?: Scope): { scopes: Scope[]; focus: string } {
  const [, kind, focus = ''] = /^--(\w+)(?:\s+(.*))?$/s.exec(argument) ?? []
  const named = scopeSchema.safeParse({ kind }).data
  if (named) return { scopes: [named], focus }
  const others = DEFAULT_SCOPES.filter((scope) => scope.kind !== shown?.kind)
  return { scopes: shown ? [shown, ...others] : others, focus: argument }
}

export const reviewCommands = {
  /** Reviews the first of the scopes that has changes, and answers when the review has ended. */
  'review.run': command(
    session.extend({ scopes: z.array(scopeSchema).min(1).max(4), focus: z.string().max(20_000) }),
  ).returns<Review>(),
  'review.stop': command(session).returns<void>(),
  'review.mark': command(session.extend(markSchema.shape)).returns<void>(),
}
