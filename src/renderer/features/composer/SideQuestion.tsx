import './side-question.css'
import { MessageCircleQuestion, X } from 'lucide-react'
import type { ComponentType, ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { perform } from '../../state/core/refusals'
import { focusComposer } from '../../state/core/view'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { askSideQuestion } from '../../state/session/turns'
import { Button, IconButton } from '../../ui/Button'
import { withSpace } from '../../ui/format'
import { Progress } from '../../ui/Loaded'
import { CopyButton } from './CopyButton'

interface SideQuestionProps {
  session: SessionRef
  Markdown: ComponentType<{ text: string; streaming?: boolean }>
}

/** The latest `/btw` question and its answer, above the message box and outside the conversation. */
export function SideQuestion({ session, Markdown }: SideQuestionProps): ReactNode {
  const { t } = useTranslation()
  const asked = useConversation(({ state }) => state.sideQuestion)
  const streamed = useConversation(({ live }) => live.output[asked?.id ?? ''])
  if (!asked) return null
  const { question, status, failure } = asked
  const isAsking = status === 'asking'
  const answer = isAsking ? (streamed ?? '') : asked.answer
  const act = (name: 'sideQuestion.stop' | 'sideQuestion.dismiss'): void => {
    void perform(name, session)
    focusComposer()
  }

  return (
    <section className="side-question" aria-label={t('btw.title')} aria-busy={isAsking}>
      <header>
        <MessageCircleQuestion size={14} aria-hidden />
        <strong className="truncate" title={question}>
          {question}
        </strong>
        {isAsking && (
          <Button variant="quiet" onClick={() => act('sideQuestion.stop')}>
            {t('btw.stop')}
          </Button>
        )}
        {(status === 'stopped' || status === 'failed') && (
          <Button variant="quiet" onClick={() => void askSideQuestion(session, question)}>
            {t('btw.again')}
          </Button>
        )}
        {answer && !isAsking && <CopyButton label={t('btw.copy')} text={answer} />}
        <IconButton icon={X} label={t('btw.dismiss')} onClick={() => act('sideQuestion.dismiss')} />
      </header>
      <div className="side-answer" tabIndex={0} aria-live="polite">
        {answer ? (
          <Markdown text={answer} streaming={isAsking} />
        ) : (
          isAsking && <Progress text={t('btw.asking')} />
        )}
        {failure && (
          <p className="bad">
            {withSpace(t(`failure.${failure.kind}.title`))}
            <code className="detail">{failure.detail}</code>
          </p>
        )}
      </div>
      <p className="small-print muted">{t(status === 'stopped' ? 'btw.stopped' : 'btw.note')}</p>
    </section>
  )
}
