import { LoaderCircle } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { request } from '../../state/core/bridge'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/RefusalText'
import { Output } from '../../ui/Output'
import type { Attempts, Ended } from './attempts'

export function Progress({ root, attempts }: { root: string; attempts: Attempts }): ReactNode {
  const { t } = useTranslation()
  const { step = 'merge', output = '' } = attempts.progress ?? {}
  const stop = (): void => {
    const stopping = request('merge.stop', { root })
    // The merge may have started before the page was reloaded.
    if (!attempts.isBusy) attempts.make(stopping)
  }
  return (
    <>
      {output && <Output tail text={output} />}
      <div className="actions merge-actions">
        <p className="merge-step muted" role="status">
          <LoaderCircle className="spinner" size={14} aria-hidden />
          {t(`merge.step.${step}`)}
        </p>
        <Button autoFocus disabled={step === 'restore' || step === 'update-base'} onClick={stop}>
          {t('merge.stop')}
        </Button>
      </div>
    </>
  )
}

const CALM = ['updated', 'aborted', 'stopped']

/** How the latest attempt ended, when the dialog stays open after it. */
export function Outcome({ ended, base }: { ended: Ended | null; base: string }): ReactNode {
  const { t } = useTranslation()
  if (!ended) return null
  if (!ended.ok) return <InlineRefusal refusal={ended} />
  const outcome = ended.value
  if (!outcome || outcome.kind === 'merged' || outcome.kind === 'opened' || outcome.kind === 'conflicts')
    return null
  if (outcome.kind === 'would-discard') return null
  const kept = ('files' in outcome && outcome.files) || []
  const isCalm = CALM.includes(outcome.kind)
  return (
    <div className="merge-outcome" role={isCalm ? 'status' : 'alert'}>
      <p className={isCalm ? undefined : 'bad'}>
        {kept.length > 0 && outcome.kind === 'aborted'
          ? t('merge.abortedKeeping')
          : t(`merge.outcome.${outcome.kind}`, { base })}
      </p>
      {'output' in outcome && outcome.output && <Output tail text={outcome.output} />}
      {kept.length > 0 && outcome.kind !== 'aborted' && <p>{t('merge.keptMeanwhile')}</p>}
      {kept.length > 0 && <Output tail text={kept.join('\n')} />}
      {'setAside' in outcome && outcome.setAside && (
        <p className="muted small-print">{t('merge.setAside', { commit: outcome.setAside })}</p>
      )}
    </div>
  )
}

interface SubmitProps {
  root: string
  base: string
  attempts: Attempts
  /** The button that starts an attempt. */
  children: ReactNode
}

/** The end of a merge form: the last outcome, and then the progress or the buttons. */
export function Submit({ root, base, attempts, children }: SubmitProps): ReactNode {
  const { t } = useTranslation()
  return (
    <>
      <Outcome ended={attempts.ended} base={base} />
      {attempts.isBusy ? (
        <Progress root={root} attempts={attempts} />
      ) : (
        <div className="actions actions-end">
          <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
          {children}
        </div>
      )}
    </>
  )
}
