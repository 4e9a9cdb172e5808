import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import type { Importable, LocalServer } from '#contract/model-commands'
import { presetAt } from '#contract/providers'
import { changeModel, useApp } from '../../state/core/app-state'
import type { Refused, Reply } from '../../state/core/bridge'
import { activeProject } from '../../state/core/projects'
import { useQuery } from '../../state/core/query'
import { useView } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/RefusalText'
import { Modal } from '../../ui/Modal'
import { Select } from '../../ui/Form'
import { withSpace } from '../../ui/format'
import { KeyNote, ModelForm } from './ModelForm'

interface ServerOfferProps {
  server: LocalServer
  onUse: (model: string) => void
  onLookAgain: () => void
}

function ServerOffer({ server: { name, baseUrl, models }, onUse, onLookAgain }: ServerOfferProps): ReactNode {
  const { t } = useTranslation()
  const [picked, setPicked] = useState<string>()
  const model = picked ?? models[0]
  const address = new URL(baseUrl).host
  return (
    <li>
      <div>
        <strong>{name ? t('found.server', { name }) : t('found.unnamed')}</strong>
        <p className="field-hint">{model ? address : t('found.noModels')}</p>
      </div>
      {model ? (
        <>
          <Select
            label={t('found.models', { address })}
            value={model}
            options={models.map((id) => [id, id])}
            onChange={setPicked}
          />
          <Button aria-label={t('found.useNamed', { name: name ?? address })} onClick={() => onUse(model)}>
            {t('found.use')}
          </Button>
        </>
      ) : (
        <Button onClick={onLookAgain}>{t('found.lookAgain')}</Button>
      )}
    </li>
  )
}

function ImportOffer({ offer, onImport }: { offer: Importable; onImport: () => void }): ReactNode {
  const { t } = useTranslation()
  const { file, baseUrl, model, hasKey, address } = offer
  const isUsable = address !== 'unknown'
  return (
    <li>
      <div>
        <strong title={file}>{t('found.settings')}</strong>
        <p className="field-hint">{model && isUsable ? `${baseUrl} · ${model}` : baseUrl}</p>
        <p className="field-hint">
          {address !== 'same' && withSpace(t(`found.${address}`))}
          {isUsable && hasKey && t('found.copiesKey')}
        </p>
        {presetAt(baseUrl)?.id === 'anthropic' && <p className="field-hint">{t('provider.anthropic')}</p>}
      </div>
      {isUsable && <Button onClick={onImport}>{t('found.import')}</Button>}
    </li>
  )
}

/** What can be used without typing: servers on this computer, and endpoints in the user's other settings. */
function Offers({ onSaved }: { onSaved: (status: ModelStatus) => void }): ReactNode {
  const { t } = useTranslation()
  const [looks, setLooks] = useState(0)
  const [refused, setRefused] = useState<Refused>()
  const foundServers = useQuery('model.findServers', {}, looks)
  const foundImports = useQuery('model.findImports', {}, looks)
  const servers = foundServers?.ok ? foundServers.value : []
  const imports = foundImports?.ok ? foundImports.value : []

  async function take(saving: Promise<Reply<'model.save'>>): Promise<void> {
    const reply = await saving
    setRefused(reply.ok ? undefined : reply)
    if (reply.ok) onSaved(reply.value)
  }

  if (servers.length + imports.length === 0) return null
  return (
    <>
      <ul className="offers" aria-label={t('found.title')}>
        {servers.map((server) => (
          <ServerOffer
            key={server.baseUrl}
            server={server}
            onUse={(model) =>
              void take(changeModel('model.save', { baseUrl: server.baseUrl, key: '', model }))
            }
            onLookAgain={() => setLooks(looks + 1)}
          />
        ))}
        {imports.map((offer) => (
          <ImportOffer
            key={offer.id}
            offer={offer}
            onImport={() => void take(changeModel('model.import', { id: offer.id }))}
          />
        ))}
      </ul>
      <InlineRefusal refusal={refused} />
    </>
  )
}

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
      <Modal key={step} title={t('model.notStored')} onClose={close}>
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
    <Modal title={t(ready ? 'model.keyAgain' : 'model.connect')} onClose={close}>
      {!ready && <p className="muted">{t(step === 'imported' ? 'found.needsModel' : 'model.lead')}</p>}
      {!ready && step === 'form' && <Offers onSaved={onSaved} />}
      <ModelForm key={step === 'imported' ? baseUrl : ''} onSaved={onSaved}>
        <Button onClick={close}>{t('common.later')}</Button>
      </ModelForm>
    </Modal>
  )
}
