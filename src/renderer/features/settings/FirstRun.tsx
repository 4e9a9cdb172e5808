import { Sprout } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useApp } from '../../state/core/app-state'
import { activeProject } from '../../state/core/projects'
import { useFirstRun, useProviders } from '../../state/core/providers'
import { useView } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Modal } from '../../ui/Modal'
import { AddProvider } from './ProviderChoice'
import { KeyNote, ProviderForm } from './ProviderForm'

/** The screen that stands in for a project until there is a model, or the user puts that off. */
export function FirstRun(): ReactNode {
  const { t } = useTranslation()
  return (
    <main className="project-screen">
      <section className="welcome first-run" aria-label={t('model.connect')}>
        <header>
          <h1>
            <Sprout className="good" size={30} strokeWidth={1.75} aria-hidden />
            {t('providers.welcome')}
          </h1>
          <p className="welcome-lead">{t('model.lead')}</p>
        </header>
        <AddProvider leave={t('common.later')} onLeave={() => useFirstRun.setState({ isSkipped: true })} />
      </section>
    </main>
  )
}

/** Says that a key will not last, and asks once per launch for the default provider's key if that is gone. */
export function KeyDialogs(): ReactNode {
  const { t } = useTranslation()
  const isLost = useApp(({ model }) => model.ready && model.key === 'lost')
  const provider = useProviders(({ providers, defaultProvider }) =>
    providers.find(({ name }) => name === defaultProvider),
  )
  const awaitsTrust = useApp((state) => activeProject(state)?.trusted === false)
  const isCovered = useView((view) => view.overlay !== null)
  const showsKeyNote = useFirstRun((state) => state.showsKeyNote)
  const [wasAsked, setAsked] = useState(false)

  if (showsKeyNote) {
    const close = (): void => useFirstRun.setState({ showsKeyNote: false })
    return (
      <Modal key="note" title={t('model.notStored')} onClose={close}>
        <KeyNote source="memory" />
        <div className="actions actions-end">
          <Button variant="primary" onClick={close}>
            {t('common.done')}
          </Button>
        </div>
      </Modal>
    )
  }
  if (!isLost || !provider || wasAsked || awaitsTrust || isCovered) return null
  return (
    <Modal title={t('model.keyAgain')} onClose={() => setAsked(true)}>
      <ProviderForm provider={{ ...provider, key: 'lost' }} onSaved={() => setAsked(true)}>
        <Button onClick={() => setAsked(true)}>{t('common.later')}</Button>
      </ProviderForm>
    </Modal>
  )
}
