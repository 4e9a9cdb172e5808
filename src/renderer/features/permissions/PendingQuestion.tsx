import './question.css'
import type { ReactNode } from 'react'
import type { Answer } from '#contract/questions'
import { useConversation } from '../../state/conversation'
import type { SessionRef } from '../../state/sessions'
import { answerQuestion } from '../../state/turns'
import { focusComposer } from '../../state/view'
import { ChoiceDialog } from './ChoiceDialog'
import { PermissionDialog } from './PermissionDialog'

/** The oldest question that the session is waiting on. */
export function PendingQuestion({ session }: { session: SessionRef }): ReactNode {
  const questions = useConversation(({ state }) => state.questions)
  const [question] = questions
  if (!question) return null

  const onAnswer = (answer: Answer): void => {
    answerQuestion(session, question.id, answer)
    focusComposer()
  }
  const waiting = questions.length - 1
  return question.kind === 'permission' ? (
    <PermissionDialog key={question.id} question={question} waiting={waiting} onAnswer={onAnswer} />
  ) : (
    <ChoiceDialog key={question.id} question={question} waiting={waiting} onAnswer={onAnswer} />
  )
}
