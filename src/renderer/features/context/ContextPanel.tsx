import './context.css'
import { ChartPie } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useShallow } from 'zustand/react/shallow'
import { type ContextView, MAX_SUMMARY_CHARACTERS } from '#contract/context'
import { perform } from '../../state/core/refusals'
import {
  compact,
  editSummary,
  pinMessage,
  summaryDrafts,
  useContextView,
  useHasMessages,
} from '../../state/session/context'
import { isWorking, useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { useDraft } from '../../state/core/drafts'
import { DraftNote } from '../../ui/DraftNote'
import { Button } from '../../ui/Button'
import { Loaded } from '../../ui/Loaded'
import { Placeholder } from '../../ui/Placeholder'
import { formatQuote, formatTokens } from '../../ui/format'

interface SummaryProps {
  session: SessionRef
  summary: NonNullable<ContextView['summary']>
}

function Summary({ session, summary }: SummaryProps): ReactNode {
  const { t } = useTranslation()
  const draft = useDraft(summaryDrafts, session.sessionId, summary.text)
  const [isEditing, setEditing] = useState(draft.isEdited)
  async function save(): Promise<void> {
    if (!(await editSummary(session, summary.id, draft.value))) return
    draft.discard()
    setEditing(false)
  }
  return (
    <section aria-label={t('context.summary')}>
      <header>
        <h2>{t('context.summary')}</h2>
        {!isEditing && (
          <Button variant="quiet" onClick={() => setEditing(true)}>
            {t('context.edit')}
          </Button>
        )}
      </header>
      {isEditing ? (
        <>
          <textarea
            className="context-summary"
            aria-label={t('context.summary')}
            autoFocus
            maxLength={MAX_SUMMARY_CHARACTERS}
            value={draft.value}
            onChange={(event) => draft.set(event.target.value)}
          />
          <div className="actions">
            <Button
              variant="primary"
              disabled={!draft.value.trim() || draft.isOutdated}
              onClick={() => void save()}
            >
              {t('common.save')}
            </Button>
            <Button onClick={() => setEditing(false)}>{t('common.cancel')}</Button>
          </div>
        </>
      ) : (
        <p className="context-summary">{summary.text}</p>
      )}
      {draft.isEdited && <DraftNote draft={draft} />}
    </section>
  )
}

const QUOTED_CHARACTERS = 200

interface SectionProps {
  session: SessionRef
  view: ContextView
}

function Picture({ session, view: { used, window, compactsAt, categories } }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const working = useConversation(isWorking)
  const isCompacting = useConversation(({ state }) => state.isCompacting)
  const share = (tokens: number): string => `${(100 * tokens) / Math.max(used, window ?? 0)}%`
  const total = t(window === null ? 'context.used' : 'context.usedOf', {
    used: formatTokens(used),
    window: formatTokens(window ?? 0),
  })
  const note = window === null ? 'unknownWindow' : compactsAt === null ? 'notAutomatic' : 'compactsAt'
  return (
    <section>
      <header>
        <h2 className="context-total">{total}</h2>
        <Button disabled={working} onClick={() => void compact(session, '')}>
          {t(isCompacting ? 'context.compacting' : 'context.compact')}
        </Button>
      </header>
      <div className="context-bar" aria-hidden>
        {categories.map(({ name, tokens }) => (
          <span key={name} data-category={name} style={{ width: share(tokens) }} />
        ))}
        {compactsAt !== null && <i style={{ left: share(compactsAt) }} />}
      </div>
      <p className="context-note">{t(`context.${note}`, { tokens: formatTokens(compactsAt ?? 0) })}</p>
      <ul aria-label={t('context.contents')}>
        {categories.map(({ name, tokens }) => (
          <li key={name}>
            <span className="context-swatch" data-category={name} />
            <span className="truncate">{t(`context.category.${name}`)}</span>
            <span className="context-tokens">{formatTokens(tokens)}</span>
          </li>
        ))}
      </ul>
    </section>
  )
}

function Results({ session, view: { results } }: SectionProps): ReactNode {
  const { t } = useTranslation()
  if (results.length === 0) return null
  return (
    <section>
      <h2>{t('context.largest')}</h2>
      <ul aria-label={t('context.largest')}>
        {results.map(({ id, tool, subject, tokens }) => (
          <li key={id}>
            <span className="muted">{tool}</span>
            <code className="truncate" title={subject}>
              {subject}
            </code>
            <span className="context-tokens">{formatTokens(tokens)}</span>
            <Button
              variant="quiet"
              title={t('context.dropHint')}
              // The next result moves up under the second half of a double click.
              onClick={(event) => event.detail <= 1 && void perform('context.drop', { ...session, id })}
            >
              {t('context.drop')}
            </Button>
          </li>
        ))}
      </ul>
    </section>
  )
}

function Pinned({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const ids = useConversation(({ transcript }) => transcript.pinned)
  const rows = useConversation(
    useShallow(({ transcript }) => transcript.pinned.map((id) => transcript.byId[id])),
  )
  return (
    <section>
      <h2>{t('context.pinned')}</h2>
      {ids.length === 0 && <p className="context-note">{t('context.pinHint')}</p>}
      <ul aria-label={t('context.pinned')}>
        {ids.map((id, index) => {
          const row = rows[index]
          return (
            <li key={id}>
              <span className="truncate">
                {row && 'text' in row && formatQuote(row.text ?? '').slice(0, QUOTED_CHARACTERS)}
              </span>
              <Button variant="quiet" onClick={() => pinMessage(session, id, false)}>
                {t('context.unpin')}
              </Button>
            </li>
          )
        })}
      </ul>
    </section>
  )
}

export function ContextPanel({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const reply = useContextView(session)
  if (!useHasMessages()) {
    return (
      <Placeholder icon={ChartPie} title={t('context.emptyTitle')}>
        <p>{t('context.emptyBody')}</p>
      </Placeholder>
    )
  }
  return (
    <Loaded reply={reply}>
      {(view) => (
        <div className="context-panel" tabIndex={0}>
          <Picture session={session} view={view} />
          <Results session={session} view={view} />
          <Pinned session={session} />
          {view.summary && <Summary key={session.sessionId} session={session} summary={view.summary} />}
        </div>
      )}
    </Loaded>
  )
}
