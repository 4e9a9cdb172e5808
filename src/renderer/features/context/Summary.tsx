import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { type ContextView, MAX_SUMMARY_CHARACTERS } from '#contract/context'
import { editSummary, setSummaryDraft, useSummaryDrafts } from '../../state/session/context'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'

interface SummaryProps {
  session: SessionRef
  summary: NonNullable<ContextView['summary']>
}

export function Summary({ session, summary }: SummaryProps): ReactNode {
  const { t } = useTranslation()
  const draft = useSummaryDrafts((drafts) => drafts[session.sessionId])
  const setDraft = (next?: SummaryProps['summary']): void => setSummaryDraft(session.sessionId, next)
  return (
    <section aria-label={t('context.summary')}>
      <header>
        <h2>{t('context.summary')}</h2>
        {!draft && (
          <Button variant="quiet" onClick={() => setDraft(summary)}>
            {t('context.edit')}
          </Button>
        )}
      </header>
      {draft ? (
        <>
          <textarea
            className="context-summary"
            aria-label={t('context.summary')}
            autoFocus
            maxLength={MAX_SUMMARY_CHARACTERS}
            value={draft.text}
            onChange={(event) => setDraft({ id: draft.id, text: event.target.value })}
          />
          <div className="actions">
            <Button
              variant="primary"
              disabled={!draft.text.trim()}
              onClick={() => void editSummary(session, draft.id, draft.text)}
            >
              {t('common.save')}
            </Button>
            <Button onClick={() => setDraft()}>{t('common.cancel')}</Button>
          </div>
        </>
      ) : (
        <p className="context-summary">{summary.text}</p>
      )}
    </section>
  )
}
