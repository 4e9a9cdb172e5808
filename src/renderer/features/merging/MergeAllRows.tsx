import { Circle, CircleCheck, CircleSlash, GitMerge, LoaderCircle } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { LeftOutReason, MergeAllReport, MergeAllRow } from '#contract/together'
import { describeFinding } from '../../ui/finding-text'
import { Output } from '../../ui/Output'
import { WorktreeName } from '../../ui/WorktreeName'
import { FindingDetails, OpenMergeButton } from './Findings'
import { Outcome } from './Outcome'
import { Obstacles } from './Preview'

function Reason({ row: { root, base }, reason }: { row: MergeAllRow; reason: LeftOutReason }): ReactNode {
  const { t } = useTranslation()
  switch (reason.kind) {
    case 'finding':
      return (
        <>
          <p>{describeFinding(t, reason.finding)}</p>
          <FindingDetails finding={reason.finding} root={root} />
          {reason.finding.kind === 'conflict' && (
            <OpenMergeButton root={root} label={t('together.resolve')} />
          )}
        </>
      )
    case 'obstacles':
      return <Obstacles obstacles={reason.obstacles} />
    case 'outcome':
      return <Outcome ended={{ ok: true, value: reason.outcome }} base={base} />
    case 'error':
      return <Output text={reason.message} />
    case 'originals':
      return (
        <>
          <p>{t('mergeAll.reason.originals', { base })}</p>
          <OpenMergeButton root={root} label={t('together.openMerge')} />
        </>
      )
    case 'changed':
    case 'base-moves':
    case 'nothing':
    case 'stopped':
      return <p>{t(`mergeAll.reason.${reason.kind}`, { base })}</p>
  }
}

function StatusIcon({ status, isTested }: Pick<MergeAllRow, 'status'> & { isTested: boolean }): ReactNode {
  if (status === 'running') return <LoaderCircle className="spinner" size={14} aria-hidden />
  if (status === 'waiting') return <Circle className="muted" size={14} aria-hidden />
  if (status === 'left-out') return <CircleSlash className="needs-you" size={14} aria-hidden />
  return isTested ? (
    <CircleCheck className="good" size={14} aria-hidden />
  ) : (
    <GitMerge size={14} aria-hidden />
  )
}

/** What has become of each chosen worktree so far. */
export function MergeAllRows({ report: { rows, checks } }: { report: MergeAllReport }): ReactNode {
  const { t } = useTranslation()
  function describe(row: MergeAllRow): string {
    if (row.status !== 'running') return t(`mergeAll.status.${row.status}`, { base: row.base })
    return row.step === 'explain' ? t('mergeAll.explain') : t(`merge.step.${row.step}`)
  }
  return (
    <ul className="merge-all-list">
      {rows.map((row) => (
        <li key={row.root} className="finding" aria-label={row.name}>
          <StatusIcon status={row.status} isTested={checks.length > 0} />
          <div className="finding-body">
            <div className="merge-all-line">
              <WorktreeName name={row.name} /> <span className="merge-all-mark muted">{describe(row)}</span>
            </div>
            {row.status === 'running' && row.output && <Output tail text={row.output} />}
            {row.status === 'left-out' && <Reason row={row} reason={row.reason} />}
          </div>
        </li>
      ))}
    </ul>
  )
}
