import { Check, CircleHelp, type LucideIcon, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CheckRun } from '#contract/verdict'

const MARKS: Record<CheckRun['outcome'], { Icon: LucideIcon; tone: string }> = {
  passed: { Icon: Check, tone: 'good' },
  failed: { Icon: X, tone: 'bad' },
  unknown: { Icon: CircleHelp, tone: 'muted' },
}

export function CheckLine({ check }: { check: CheckRun }): ReactNode {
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
