import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import { useApp } from '../../state/core/app-state'
import { activeProject } from '../../state/core/projects'
import { focusComposer, useView } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Modal } from '../../ui/Modal'
import { KeyNote, ModelForm } from './ModelForm'
import { Offers } from './Offers'

/** Asks once per launch for whatever is missing from the model set-up. */
export function FirstRun(): ReactNode {
  const { t } = useTranslation()
  const { ready, key, baseUrl } = useApp((state) => state.model)
  const awaitingTrust = useApp((state) => activeProject(state)?.trusted === false)
  const covered = useView((view) => view.overlay !== null)
  const [step, setStep] = useState<'form' | 'imported' | 'no-keyring' | 'closed'>('form')
  const close = (): void => setStep('closed')

  function onSaved(status: ModelStatus): void {
    if (!status.ready) setStep('imported')
    else setStep(status.key === 'memory' ? 'no-keyring' : 'closed')
  }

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
      {!ready && <p className="muted">{t(step === 'imported' ? 'found.needsModel' : 'model.lead')}</p>}
      {!ready && step === 'form' && <Offers onSaved={onSaved} />}
      <ModelForm key={step === 'imported' ? baseUrl : ''} onSaved={onSaved}>
        <Button onClick={close}>{t('common.later')}</Button>
      </ModelForm>
    </Modal>
  )
}
