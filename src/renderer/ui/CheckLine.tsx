import './check-line.css'
import type { TFunction } from 'i18next'
import { Check, CircleHelp, Shuffle, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { CheckRun } from '#contract/verdict'
import { isProof } from '#contract/verdict-runs'

/** Green is for a proof, and red for a failure on the files as they are. */
export function chooseTone(run: CheckRun): 'good' | 'bad' | 'muted' {
  if (run.isOutside || run.isFlaky) return 'muted'
  if (isProof(run)) return 'good'
  return run.outcome === 'failed' && !run.stale ? 'bad' : 'muted'
}

const ICONS = { passed: Check, failed: X, unknown: CircleHelp }

export function describeOutcome(run: CheckRun, t: TFunction): string {
  const { outcome, exitCode, isShared } = run
  if (run.isFlaky) return t('verdict.flaky')
  if (run.ranNoTests) return t('verdict.noTests')
  if (exitCode === null) return t(outcome === 'failed' ? 'summary.unfinished' : 'summary.unknown')
  return t(isShared ? 'summary.lineExit' : 'call.exit', { code: exitCode })
}

/** `children` go under the line. */
export function CheckLine({ check, children }: { check: CheckRun; children?: ReactNode }): ReactNode {
  const { t } = useTranslation()
  const { kind, command, cwd, outcome, stale, runBy = 'agent', isFlaky, isShared, ranNoTests } = check
  const tone = chooseTone(check)
  const Icon = isFlaky ? Shuffle : ICONS[isShared || ranNoTests ? 'unknown' : outcome]
  return (
    <li className="check-line">
      <span className="check-name">
        <Icon className={tone} size={13} aria-hidden />
        <span className={`figures ${tone}`}>{t(`summary.check.${kind}`)}</span>{' '}
        <code className="truncate" title={command}>
          {command}
        </code>{' '}
        {cwd && <span className="truncate muted">{t('summary.in', { folder: cwd })} </span>}
      </span>
      <span className="check-outcome">
        {stale && <span className="figures check-stale">{t('summary.stale')} </span>}
        <span className="figures muted">{t(`verdict.runBy.${runBy}`)} </span>
        <span className={`figures ${tone}`} title={isFlaky ? t('verdict.flakyMeaning') : undefined}>
          {describeOutcome(check, t)}
        </span>
      </span>
      {children}
    </li>
  )
}
