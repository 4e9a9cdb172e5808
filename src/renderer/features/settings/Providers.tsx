import { Pencil, Plus, Trash2 } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Provider } from '#contract/model-commands'
import { ENVIRONMENT_PROVIDER, formatModelRef } from '#contract/model-refs'
import { useDraftNames } from '../../state/core/drafts'
import { changeProviders, loadModelLists, providerDrafts, useProviders } from '../../state/core/providers'
import { Button, IconButton } from '../../ui/Button'
import { Confirmation, Modal } from '../../ui/Modal'
import { AddProvider } from './ProviderChoice'
import { ProviderForm } from './ProviderForm'

type Dialog = { kind: 'add' } | { kind: 'edit' | 'remove'; provider: Provider }

function Row({ provider, onOpen }: { provider: Provider; onOpen: (dialog: Dialog) => void }): ReactNode {
  const { t } = useTranslation()
  const { name, baseUrl, model, key } = provider
  const isDefault = useProviders(({ defaultProvider }) => defaultProvider === name)
  const failure = useProviders(({ lists }) => lists[name]?.failure)
  const hasDraft = useDraftNames(providerDrafts, 'saved').includes(provider.id)
  const isSaved = name !== ENVIRONMENT_PROVIDER
  const shown = isSaved ? name : t('providers.environment')
  const makeDefault = (): void =>
    void changeProviders('provider.setDefault', { model: formatModelRef(name, model) })
  return (
    <li aria-label={shown}>
      <div>
        <strong>{shown}</strong> {isDefault && <span className="tag">{t('providers.default')}</span>}
        {hasDraft && <span className="tag">{t('draft.tag')}</span>}
        <p className="field-hint truncate" title={baseUrl}>
          {[model, URL.parse(baseUrl)?.host].filter(Boolean).join(' · ')}
        </p>
        {key === 'memory' && <p className="field-hint">{t('model.notStored')}</p>}
        {(key === 'lost' || failure?.kind === 'auth') && <p className="needs-you">{t('model.keyAgain')}</p>}
      </div>
      {!model && <Button onClick={() => onOpen({ kind: 'edit', provider })}>{t('model.choose')}</Button>}
      {model && !isDefault && isSaved && (
        <Button variant="quiet" onClick={makeDefault}>
          {t('providers.makeDefault')}
        </Button>
      )}
      <IconButton
        icon={Pencil}
        label={t('providers.edit', { name: shown })}
        onClick={() => onOpen({ kind: 'edit', provider })}
      />
      {isSaved && (
        <IconButton
          icon={Trash2}
          label={t('providers.removeNamed', { name })}
          onClick={() => onOpen({ kind: 'remove', provider })}
        />
      )}
    </li>
  )
}

function ProviderDialog({ dialog, onClose }: { dialog: Dialog; onClose: () => void }): ReactNode {
  const { t } = useTranslation()
  const providers = useProviders((state) => state.providers)
  if (dialog.kind === 'add') {
    return (
      <Modal title={t('providers.add')} onClose={onClose}>
        <AddProvider leave={t('common.cancel')} onLeave={onClose} onAdded={onClose} />
      </Modal>
    )
  }
  const provider = providers.find(({ id }) => id === dialog.provider.id) ?? dialog.provider
  const { name } = provider
  if (dialog.kind === 'edit') {
    return (
      <Modal title={t('providers.edit', { name })} onClose={onClose}>
        <ProviderForm provider={provider} onSaved={onClose}>
          <Button onClick={onClose}>{t('common.cancel')}</Button>
        </ProviderForm>
      </Modal>
    )
  }
  return (
    <Confirmation
      title={t('providers.removeNamed', { name })}
      action={t('providers.remove')}
      onConfirm={() => {
        providerDrafts.set(['saved', provider.id], undefined)
        void changeProviders('provider.remove', { provider: name })
      }}
      onClose={onClose}
    >
      <p>{t('providers.removeDetail')}</p>
    </Confirmation>
  )
}

/** The providers in Settings. The form of the one called `edited` is open at first. */
export function Providers({ edited }: { edited?: string }): ReactNode {
  const { t } = useTranslation()
  const providers = useProviders((state) => state.providers)
  const [dialog, setDialog] = useState((): Dialog | null => {
    const provider = providers.find(({ name }) => name === edited)
    return provider ? { kind: 'edit', provider } : null
  })
  const hasBegun = useDraftNames(providerDrafts, 'new').length > 0
  const isEditing = dialog !== null
  useEffect(() => {
    if (!isEditing) void loadModelLists()
  }, [isEditing])

  return (
    <>
      {providers.length === 0 ? (
        <p className="field-hint">{t('providers.none')}</p>
      ) : (
        <ul className="offers">
          {providers.map((provider) => (
            <Row key={provider.name} provider={provider} onOpen={setDialog} />
          ))}
        </ul>
      )}
      <div className="actions">
        <Button icon={Plus} onClick={() => setDialog({ kind: 'add' })}>
          {t('providers.add')}
        </Button>
        {hasBegun && <span className="field-hint">{t('draft.provider')}</span>}
      </div>
      {dialog && <ProviderDialog dialog={dialog} onClose={() => setDialog(null)} />}
    </>
  )
}
