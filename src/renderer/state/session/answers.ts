import { create } from 'zustand'
import type { SaveScope } from '#contract/permissions'
import type { Answer, PlanAnswer, Question } from '#contract/questions'
import { type Refused, request } from '../core/bridge'
import { useConversation } from './conversation'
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
  /** The note with a denial, or the comments on a plan. */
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
}

/** One draft for each session. It is tied to the call, because a rule change can make the question be asked again. */
const useDrafts = create<Record<string, { callId: string; draft: AnswerDraft } | undefined>>(() => ({}))

const untouched: AnswerDraft = {}

function getAnswerDraft({ sessionId }: SessionRef, { callId }: Question): AnswerDraft {
  const kept = useDrafts.getState()[sessionId]
  return kept?.callId === callId ? kept.draft : untouched
}

export function useAnswerDraft(session: SessionRef, question: Question): AnswerDraft {
  return useDrafts(() => getAnswerDraft(session, question))
}

export function changeAnswerDraft(session: SessionRef, question: Question, change: AnswerDraft): void {
  const draft = { ...getAnswerDraft(session, question), refusal: undefined, ...change }
  useDrafts.setState({ [session.sessionId]: { callId: question.callId, draft } })
}

export function dropAnswerDraft(sessionId: string): void {
  useDrafts.setState({ [sessionId]: undefined })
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
  if (!reply.ok) reportRefusal(session, question, reply)
}

/** Main withdraws the question once the setting covers it. */
export async function answerByAutoAllow(session: SessionRef, question: Question): Promise<void> {
  focusComposer()
  const reply = await request('permissions.setAutoAllow', { ...session, isOn: true })
  if (!reply.ok) reportRefusal(session, question, reply)
}
