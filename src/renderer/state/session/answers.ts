import { z } from 'zod'
import { chosenModeSchema, type SaveScope, saveScopeSchema } from '#contract/permissions'
import type { Answer, PlanAnswer, Question } from '#contract/questions'
import { type Refused, request } from '../core/bridge'
import { defineDrafts, useDraftNames, useDraftValue } from '../core/drafts'
import { useConversation, useIsAnswered } from './conversation'
import { getDraft, joinMessages, setDraft } from './drafts'
import { showRefusal } from '../core/refusals'
import type { SessionRef } from './sessions'
import { focusComposer, useView } from '../core/view'

/** The answer to one of several questions with options. */
export interface Selection {
  labels: string[]
  ownWords: string
}

/** What the user has typed or picked so far. Anything absent is as the question offered it. */
export interface AnswerDraft {
  /** The note with a permission's answer, or the comments on a plan. */
  note?: string
  /** From the offered rule to the user's version of it. */
  rules?: Record<string, string>
  scope?: SaveScope
  /** By the position of the question. */
  selections?: Record<number, Selection>
  plan?: string
  isEditing?: boolean
  mode?: PlanAnswer['mode']
  /** Why the last answer was not taken. */
  refusal?: Refused
  /** All that was typed, as a message. It is offered if the question ends without this answer. */
  unsent?: string
}

/** By session and call, because a rule change can make the question be asked again under another id. */
const answers = defineDrafts<AnswerDraft>(
  'answer',
  z
    .object({
      note: z.string(),
      rules: z.record(z.string(), z.string()),
      scope: saveScopeSchema,
      selections: z.record(z.string(), z.object({ labels: z.array(z.string()), ownWords: z.string() })),
      plan: z.string(),
      isEditing: z.boolean(),
      mode: chosenModeSchema.exclude(['plan']),
      unsent: z.string(),
    })
    .partial(),
)

const untouched: AnswerDraft = {}

export function useAnswerDraft({ sessionId }: SessionRef, { callId }: Question): AnswerDraft {
  return useDraftValue(answers, [sessionId, callId]) ?? untouched
}

/** The plan that waits for its answer, with the user's edits. For the session on screen. */
export function useWaitingPlan({ sessionId }: SessionRef): string {
  const question = useConversation(({ state }) => state.questions[0])
  const draft = useDraftValue(answers, [sessionId, question?.callId ?? ''])
  return question?.kind === 'plan' ? (draft?.plan ?? question.plan) : ''
}

export function formatSelection({ labels, ownWords }: Selection): string {
  return [...labels, ownWords.trim()].filter(Boolean).join(', ')
}

function formatUnsent(question: Question, { note = '', plan, rules = {}, selections }: AnswerDraft): string {
  const parts = Object.entries(rules).flatMap(([offered, text]) => (text === offered ? [] : text))
  if (question.kind === 'plan' && plan !== undefined && plan !== question.plan) parts.push(plan)
  for (const [index, choice] of (question.kind === 'choice' ? question.choices : []).entries()) {
    const selection = selections?.[index]
    if (selection?.ownWords.trim()) parts.push(`${choice.question}\n${formatSelection(selection)}`)
  }
  return joinMessages(...parts, note)
}

export function changeAnswerDraft({ sessionId }: SessionRef, question: Question, change: AnswerDraft): void {
  const key = [sessionId, question.callId]
  const draft = { ...answers.get(key), refusal: undefined, ...change }
  answers.set(key, { ...draft, unsent: formatUnsent(question, draft) })
}

/** What was typed for questions that a message, Stop or a restart has ended. For the session on screen. */
export function useUnsentAnswers(session: SessionRef): { callId: string; text: string }[] {
  const questions = useConversation(({ state }) => state.questions)
  const isKnown = useIsAnswered(session)
  return useDraftNames(answers, session.sessionId).flatMap((callId) => {
    const text = answers.get([session.sessionId, callId])?.unsent
    return isKnown && text && !questions.some((open) => open.callId === callId) ? { callId, text } : []
  })
}

export function discardAnswer({ sessionId }: SessionRef, callId: string): void {
  answers.set([sessionId, callId], undefined)
}

export function moveAnswerToMessage(session: SessionRef, callId: string, text: string): void {
  setDraft(session.sessionId, joinMessages(getDraft(session.sessionId), text))
  discardAnswer(session, callId)
  focusComposer()
}

function reportRefusal(session: SessionRef, question: Question, refusal: Refused): void {
  const isOnScreen =
    useView.getState().isInboxOpen || useConversation.getState().state.questions[0]?.id === question.id
  if (isOnScreen) changeAnswerDraft(session, question, { refusal })
  else showRefusal(refusal)
}

export async function answerQuestion(session: SessionRef, question: Question, answer: Answer): Promise<void> {
  focusComposer()
  const reply = await request('session.answer', { ...session, questionId: question.id, answer })
  if (!reply.ok) return reportRefusal(session, question, reply)
  const isSkipped = answer.kind === 'choice' && Object.keys(answer.answers).length === 0
  if (!isSkipped) discardAnswer(session, question.callId)
}

/** Main withdraws the question once the setting covers it. */
export async function answerByAutoAllow(session: SessionRef, question: Question): Promise<void> {
  focusComposer()
  const reply = await request('permissions.setAutoAllow', { ...session, isOn: true })
  if (!reply.ok) reportRefusal(session, question, reply)
}
