import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useApp } from '../../state/app-state'
import { activeProject } from '../../state/projects'
import { focusComposer, useView } from '../../state/view'
import { Button } from '../../ui/Button'
import { Modal } from '../../ui/Modal'
import { KeyNote, ModelForm } from './ModelForm'

/** Asks once per launch for whatever is missing from the model set-up. */
export function FirstRun(): ReactNode {
  const { t } = useTranslation()
  const { ready, key } = useApp((state) => state.model)
  const awaitingTrust = useApp((state) => activeProject(state)?.trusted === false)
  const covered = useView((view) => view.overlay !== null)
  const [step, setStep] = useState<'form' | 'no-keyring' | 'closed'>('form')
  const close = (): void => setStep('closed')

  if (step === 'closed' || awaitingTrust || covered) return null
  if (step === 'no-keyring') {
    return (
      <Modal key={step} title={t('model.notStored')} onClose={close} onFocusLost={focusComposer}>
        <KeyNote />
        <div className="actions actions-end">
          <Button variant="primary" onClick={close}>
            {t('common.done')}
          </Button>
        </div>
      </Modal>
    )
  }
  if (ready && key !== 'lost') return null
  return (
    <Modal title={t(ready ? 'model.keyAgain' : 'model.connect')} onClose={close} onFocusLost={focusComposer}>
      {!ready && <p className="muted">{t('model.lead')}</p>}
      <ModelForm onSaved={(status) => setStep(status.key === 'memory' ? 'no-keyring' : 'closed')}>
        <Button onClick={close}>{t('common.later')}</Button>
      </ModelForm>
    </Modal>
  )
}
