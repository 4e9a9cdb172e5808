import { LoaderCircle } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { actOnMerge } from '../../state/worktrees/landing'
import { Button } from '../../ui/Button'
import { Output } from '../../ui/Output'
import type { Attempts } from './attempts'

export function Progress({ root, attempts }: { root: string; attempts: Attempts }): ReactNode {
  const { t } = useTranslation()
  const { step = 'merge', output = '' } = attempts.progress ?? {}
  const stop = (): void => {
    const stopping = actOnMerge('merge.stop', { root })
    // It may have been begun before the page was reloaded.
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
        <Button autoFocus disabled={step === 'restore' || step === 'land'} onClick={stop}>
          {t('merge.stop')}
        </Button>
      </div>
    </>
  )
}
