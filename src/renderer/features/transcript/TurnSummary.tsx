import './turn-summary.css'
import { Check, CircleHelp, type LucideIcon, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CheckRun, SummaryRow } from '#contract/turn-summary'
import { openFile, reviewTurn } from '../../state/panel'
import { useFold } from '../../state/reading'
import { openRewind } from '../../state/rewind'
import { Button } from '../../ui/Button'
import { relativeTo } from '../../ui/paths'

const FOLDED_FILES = 4

const MARKS: Record<CheckRun['outcome'], { Icon: LucideIcon; tone: string }> = {
  passed: { Icon: Check, tone: 'good' },
  failed: { Icon: X, tone: 'bad' },
  unknown: { Icon: CircleHelp, tone: 'muted' },
}

function CheckLine({ check }: { check: CheckRun }): ReactNode {
  const { t } = useTranslation()
  const { kind, command, cwd, outcome, exitCode, isShared, stale } = check
  const { tone } = MARKS[outcome]
  const { Icon } = MARKS[isShared ? 'unknown' : outcome]
  // A pass from before the last change says nothing about the files as they are.
  const colour = stale && outcome === 'passed' ? 'muted' : tone
  const status =
    exitCode === null
      ? t(`summary.${outcome === 'failed' ? 'unfinished' : 'unknown'}`)
      : t(isShared ? 'summary.lineExit' : 'call.exit', { code: exitCode })
  return (
    <li>
      <Icon className={colour} size={13} aria-hidden />
      <span className={`figures ${colour}`}>{t(`summary.check.${kind}`)}</span>{' '}
      <code className="truncate" title={command}>
        {command}
      </code>{' '}
      {cwd && <span className="truncate muted">{t('summary.in', { folder: cwd })} </span>}
      {stale && <span className="figures needs-you">{t('summary.stale')} </span>}
      <span className={`figures summary-aside ${colour}`}>{status}</span>
    </li>
  )
}

export function TurnSummary({ id, root, row }: { id: string; root: string; row: SummaryRow }): ReactNode {
  const { t } = useTranslation()
  const { turn, files, fileCount, unrecorded, checks, undone } = row
  const isUndone = undone === 'all'
  const { open, onToggle } = useFold(id)
  const shown = open ? files : files.slice(0, FOLDED_FILES)

  return (
    <section className="summary" aria-label={t('summary.title')}>
      <div className="summary-head">
        <strong>{t('summary.files', { count: fileCount })}</strong>{' '}
        {undone && <span className="muted">{t(`summary.undone.${undone}`)}</span>}
        {!undone && checks.length === 0 && <span className="needs-you">{t('summary.notChecked')}</span>}
        {!isUndone && (
          <div className="actions summary-aside">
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
      {unrecorded.length > 0 && (
        <p className="summary-unrecorded">
          <span className="muted">{t('summary.unrecorded')}</span>{' '}
          <code>{unrecorded.map((path) => relativeTo(root, path)).join(', ')}</code>
        </p>
      )}
      {checks.length > 0 && !isUndone && (
        <ul className="summary-checks">
          {checks.map((check, index) => (
            <CheckLine key={index} check={check} />
          ))}
        </ul>
      )}
    </section>
  )
}
