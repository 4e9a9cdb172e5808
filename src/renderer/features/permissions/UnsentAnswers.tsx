import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { discardAnswer, moveAnswerToMessage, useUnsentAnswers } from '../../state/session/answers'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'

/** They appear late, because a question closes a moment before its answer is confirmed. */
export function UnsentAnswers({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  return useUnsentAnswers(session).map(({ callId, text }) => (
    <section key={callId} className="unsent-answer appears-late" aria-label={t('draft.unsent')}>
      <div className="actions">
        <h2>{t('draft.unsent')}</h2>
        <Button variant="quiet" onClick={({ detail }) => detail < 2 && discardAnswer(session, callId)}>
          {t('common.discard')}
        </Button>
        <Button onClick={() => moveAnswerToMessage(session, callId, text)}>{t('draft.toMessage')}</Button>
      </div>
      <p tabIndex={0}>{text}</p>
    </section>
  ))
}
