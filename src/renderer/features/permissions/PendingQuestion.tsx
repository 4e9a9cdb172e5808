import './question.css'
import type { ReactNode } from 'react'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { ChoiceDialog } from './ChoiceDialog'
import { PermissionDialog } from './PermissionDialog'
import { type MarkdownView, PlanDialog } from './PlanDialog'

/** The oldest question that the session is waiting on. */
export function PendingQuestion({
  session,
  Markdown,
}: {
  session: SessionRef
  Markdown: MarkdownView
}): ReactNode {
  const questions = useConversation(({ state }) => state.questions)
  const [question] = questions
  if (!question) return null

  const shared = { session, waiting: questions.length - 1 }
  switch (question.kind) {
    case 'permission':
      return <PermissionDialog key={question.callId} {...shared} question={question} />
    case 'plan':
      return <PlanDialog key={question.id} {...shared} question={question} Markdown={Markdown} />
    case 'choice':
      return <ChoiceDialog key={question.id} {...shared} question={question} />
  }
}
