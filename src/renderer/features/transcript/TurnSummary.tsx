import './turn-summary.css'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { needsAcceptance } from '#contract/audit'
import type { PageChange } from '#contract/comparison'
import type { LatestComparison } from '#contract/turn-summary'
import { openFile, reviewTurn } from '../../state/core/panel'
import { useFold } from '../../state/core/reading'
import { isWorking, useConversation } from '../../state/session/conversation'
import { openRewind } from '../../state/session/rewind'
import { Button } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { relativeTo } from '../../ui/paths'
import { AuditReport } from './AuditReport'
import { BaselineQuestion } from './Baseline'
import { FixButton } from './CheckFailure'
import { BeforeAndAfter, ComparisonView, Difference, formatDesign } from './ComparisonView'
import type { RowProps } from './row-props'
import { Acceptance, CheckList, ChecksOffer, StandingErrors, useVerdict, VERDICT_TONES } from './Verdict'

const FOLDED_FILES = 4

function ComparisonLine({
  id,
  root,
  comparison,
}: {
  id: string
  root: string
  comparison: LatestComparison
}): ReactNode {
  const { t } = useTranslation()
  const { url, viewport, callId } = comparison
  const size = `${viewport.width} × ${viewport.height}`
  const summary = (
    <>
      {t('action.compare.done')}{' '}
      <code className="truncate" title={`${url}, ${size}`}>
        {formatDesign(comparison, t) || size}
      </code>
    </>
  )
  return (
    <div className="summary-checks">
      <Fold
        {...useFold(`comparison:${id}`)}
        summary={summary}
        aside={<Difference {...{ root, callId, comparison }} />}
      >
        <ComparisonView comparison={comparison} />
      </Fold>
    </div>
  )
}

function PageLine({ id, page, isLatest }: { id: string; page: PageChange; isLatest: boolean }): ReactNode {
  const { t } = useTranslation()
  const summary = (
    <>
      {t('comparison.pageChanged')}{' '}
      <code className="truncate" title={page.url}>
        {page.url.replace(/^(file:.*\/|https?:\/\/)/, '')}
      </code>
    </>
  )
  return (
    <div className="summary-checks">
      <Fold {...useFold(`page:${id}`, isLatest)} summary={summary}>
        <BeforeAndAfter page={page} />
      </Fold>
    </div>
  )
}

export function TurnSummary({ id, session, row }: RowProps<'summary'>): ReactNode {
  const { t } = useTranslation()
  const { root } = session
  const { turn, files, fileCount, audit, comparison, undone } = row
  const isLatest = useConversation(
    ({ transcript: { order, byId } }) => order.findLast((other) => byId[other]?.kind === 'summary') === id,
  )
  const canAct = useConversation((now) => isLatest && !isWorking(now) && !now.state.heldElsewhere)
  const isCheckedLater = useConversation(
    ({ transcript: { tally } }) => tally.turn !== turn && tally.checks.length > 0,
  )
  const { state, checks, missing, isCompared } = useVerdict(root, row, isLatest)
  const isUndone = undone === 'all'
  const { open, onToggle } = useFold(id)
  const shown = open ? files : files.slice(0, FOLDED_FILES)

  return (
    <section
      className="summary"
      aria-label={t('summary.title')}
      data-proved={isCompared && !needsAcceptance(audit)}
    >
      <div className="summary-head">
        <strong>{t('summary.files', { count: fileCount })}</strong>{' '}
        {undone && <span className="muted">{t(`summary.undone.${undone}`)}</span>}
        {!isUndone && (checks.length > 0 || !comparison) && (
          <span className={VERDICT_TONES[state]}>{t(`verdict.state.${state}`)}</span>
        )}
        {!isUndone && (
          <div className="actions summary-aside">
            {canAct && state === 'failed' && <FixButton session={session} checks={checks} />}
            <Button onClick={() => reviewTurn(turn)}>{t('summary.review')}</Button>
            <Button onClick={() => openRewind({ kind: 'turn', turn })}>{t('rewind.confirm.turn')}</Button>
          </div>
        )}
      </div>
      <ul>
        {shown.map(({ path, status, uncertain }) => (
          <li key={path}>
            {status === 'deleted' || isUndone ? (
              <code className="truncate muted">{relativeTo(root, path)}</code>
            ) : (
              <button
                type="button"
                className="truncate summary-file"
                onClick={() => openFile(relativeTo(root, path))}
              >
                <code>{relativeTo(root, path)}</code>
              </button>
            )}{' '}
            <span className="figures muted summary-aside">
              {t(`summary.status.${uncertain ? 'uncertain' : status}`)}
            </span>
          </li>
        ))}
        {fileCount > shown.length && (
          <li>
            <button
              type="button"
              className="muted summary-file"
              onClick={() => (open ? reviewTurn(turn) : onToggle(true))}
            >
              {t('rewind.more', { count: fileCount - shown.length })}
            </button>
          </li>
        )}
      </ul>
      {(['meanwhile', 'unrecorded'] as const).map(
        (list) =>
          row[list].length > 0 && (
            <p key={list} className="summary-unrecorded">
              <span className="muted">{t(`summary.${list}`)}</span>{' '}
              <code>{row[list].map((path) => relativeTo(root, path)).join(', ')}</code>
            </p>
          ),
      )}
      {!isUndone && (
        <>
          <CheckList
            checks={checks}
            missing={missing}
            renderDetail={(check) => isLatest && <BaselineQuestion {...{ session, check, turn }} />}
          />
          <StandingErrors id={id} problems={row.problems} />
          {audit && <AuditReport {...{ id, session, row, audit }} />}
          {row.page && <PageLine id={id} page={row.page} isLatest={isLatest} />}
          {comparison && <ComparisonLine id={id} root={root} comparison={comparison} />}
          {canAct &&
            (state === 'needsAcceptance' ? (
              <Acceptance session={session} checks={checks} />
            ) : (
              <ChecksOffer
                session={session}
                isChecked={isCheckedLater || state === 'passed' || state === 'failed'}
              />
            ))}
        </>
      )}
    </section>
  )
}
