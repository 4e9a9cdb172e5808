import './review-row.css'
import { Loader, ScanSearch } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import {
  type LeftOutFile,
  listOpenFindings,
  type ReviewResult,
  type ReviewState,
} from '#contract/code-review'
import { useFold } from '../../state/core/reading'
import { sendFindings } from '../../state/review/comments'
import { markFindings, runReview, showFinding, stopReview } from '../../state/review/findings'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { FindingCard } from '../../ui/FindingCard'
import { Fold } from '../../ui/Fold'
import { Output } from '../../ui/Output'
import { Elapsed } from '../../ui/Time'
import { AgentSteps } from './Call'
import type { RowProps } from './row-props'

function LeftOut({ id, files }: { id: string; files: LeftOutFile[] }): ReactNode {
  const { t } = useTranslation()
  const lines = files.map(({ path, reason }) => t(`review.leftOutAs.${reason}`, { path }))
  return (
    <Fold {...useFold(`${id}-left-out`)} summary={t('review.leftOut', { count: files.length })}>
      <Output text={lines.join('\n')} />
    </Fold>
  )
}

interface EndedProps {
  session: SessionRef
  review: ReviewState
  result: ReviewResult
}

function Actions({ session, review, result }: EndedProps): ReactNode {
  const { t } = useTranslation()
  const open = listOpenFindings(review)
  const [first] = open
  return (
    <>
      {result.outcome !== 'done' && (
        <Button onClick={() => void runReview(session, [review.scope], review.focus)}>
          {t('review.again')}
        </Button>
      )}
      {first && (
        <>
          <Button
            onClick={() => showFinding(session, review.scope, open.find(({ excerpt }) => excerpt) ?? first)}
          >
            {t('review.show')}
          </Button>
          <Button onClick={() => void sendFindings(session, open)}>{t('review.sendAll')}</Button>
        </>
      )}
    </>
  )
}

function Result({ session, review, result }: EndedProps): ReactNode {
  const { t } = useTranslation()
  const { outcome, failure, findings, remarks } = result
  return (
    <>
      {failure ? (
        <>
          <p>{t(`failure.${failure.kind}.title`)}</p>
          <Output text={[failure.endpoint, failure.detail].filter(Boolean).join('\n')} />
        </>
      ) : (
        outcome !== 'done' && (
          <p className="muted">{t(outcome === 'prose' ? 'review.inProse' : 'review.incomplete')}</p>
        )
      )}
      {findings.map((finding) => (
        <FindingCard
          key={finding.id}
          finding={finding}
          state={review.states[finding.id]}
          onShow={() => showFinding(session, review.scope, finding)}
          onSend={() => void sendFindings(session, [finding])}
          onMark={(state) => void markFindings(session, [finding], state)}
        />
      ))}
      {remarks && <p className="review-remarks">{remarks}</p>}
    </>
  )
}

export function ReviewRow({ id, session }: Omit<RowProps, 'row'>): ReactNode {
  const { t } = useTranslation()
  const review = useConversation(({ transcript }) => transcript.reviews[id])
  const retry = useConversation(({ state }) => state.retry)
  const steps = useFold(id)
  if (!review) return null
  const { result, scope, base, fileCount, focus } = review
  const count = result?.findings.length ?? 0
  const outcome = result?.outcome ?? 'running'
  const title =
    outcome === 'done' && count > 0 ? t('review.found', { count }) : t(`review.outcome.${outcome}`)
  const where = base ? t('changes.against', { base }) : t(`changes.scope.${scope.kind}`)

  return (
    <div className="review-row" role="group" aria-label={t('review.name')}>
      <div className="review-row-head">
        {result ? <ScanSearch size={14} aria-hidden /> : <Loader className="spinner" size={14} aria-hidden />}
        <strong className={outcome === 'failed' ? 'bad' : undefined}>{title}</strong>
        <span className="muted truncate">{`${where} · ${t('review.files', { count: fileCount })}`}</span>
        <div className="review-row-actions">
          {result ? (
            <Actions session={session} review={review} result={result} />
          ) : (
            <>
              <span className="muted" aria-hidden>
                <Elapsed since={review.startedAt} />
              </span>
              <Button onClick={() => stopReview(session)}>{t('review.stop')}</Button>
            </>
          )}
        </div>
      </div>
      {focus && <p className="muted">{t('review.focus', { focus })}</p>}
      {!result && retry && (
        <p className="muted">{t('review.retrying', { cause: t(`failure.${retry.failure.kind}.title`) })}</p>
      )}
      {result && <Result session={session} review={review} result={result} />}
      <div className="review-row-folds">
        {result && result.leftOut.length > 0 && <LeftOut id={id} files={result.leftOut} />}
        <Fold
          {...steps}
          summary={t('review.steps')}
          aside={review.steps > 0 && t('agents.stepCount', { count: review.steps })}
        >
          <AgentSteps id={id} session={session} isRunning={!result} />
        </Fold>
      </div>
    </div>
  )
}
