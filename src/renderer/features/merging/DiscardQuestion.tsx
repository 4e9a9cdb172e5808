import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { actOnMerge } from '../../state/worktrees/landing'
import { Button } from '../../ui/Button'
import { Output } from '../../ui/Output'
import type { Attempts } from './attempts'

interface DiscardQuestionProps {
  root: string
  files: string[]
  attempts: Attempts
}

/** Asks before an abort takes out more than the resolutions. */
export function DiscardQuestion({ root, files, attempts }: DiscardQuestionProps): ReactNode {
  const { t } = useTranslation()
  return (
    <>
      <p role="alert">{t('merge.discard.question', { count: files.length })}</p>
      <Output text={files.join('\n')} />
      <div className="actions actions-end">
        <Button autoFocus onClick={attempts.forget}>
          {t('merge.discard.back')}
        </Button>
        <Button
          variant="danger"
          onClick={() => attempts.make(actOnMerge('merge.abort', { root, discard: files }))}
        >
          {t('merge.discard.confirm')}
        </Button>
      </div>
    </>
  )
}
