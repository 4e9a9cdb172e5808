import './settings.css'
import { type ReactNode, useId, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Provider } from '#contract/model-commands'
import { ENVIRONMENT_PROVIDER, formatModelRef, suggestProviderName } from '#contract/model-refs'
import { ADDRESS_BLANK, presetAt } from '#contract/providers'
import { type Refused, type Reply, request } from '../../state/core/bridge'
import { useDraft } from '../../state/core/drafts'
import { providerDrafts, saveProvider, useProviders } from '../../state/core/providers'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Fold } from '../../ui/Fold'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { withSpace } from '../../ui/format'
import { CheckResults, useConnectionTest } from './ConnectionTest'
import { OptionFields } from './OptionFields'

const HINTED = ['azure', 'lmstudio', 'llamacpp', 'vllm'] as const

interface AddressProps {
  baseUrl: string
  onChange: (baseUrl: string) => void
}

function ProviderNote({ baseUrl, onChange }: AddressProps): ReactNode {
  const { t } = useTranslation()
  const provider = presetAt(baseUrl)
  const hinted = HINTED.find((id) => id === provider?.id)
  if (hinted) return <p className="field-hint">{t(`provider.${hinted}`)}</p>
  if (!provider || provider.addresses.length < 2) return null
  return (
    <>
      <p className="field-hint">{t('provider.otherAddresses')}</p>
      <div className="model-suggestions">
        {provider.addresses.map((address) => (
          <button
            key={address}
            type="button"
            aria-pressed={address === baseUrl}
            onClick={() => onChange(address)}
          >
            <code>{address.replace('https://', '')}</code>
          </button>
        ))}
      </div>
    </>
  )
}

interface ModelSuggestionsProps {
  listing: Reply<'model.list'> | 'loading'
  typed: string
  onPick: (model: string) => void
}

function ModelSuggestions({ listing, typed, onPick }: ModelSuggestionsProps): ReactNode {
  const { t } = useTranslation()
  if (listing === 'loading') return <p className="field-hint">{t('model.listing')}</p>
  if (!listing.ok) return <InlineRefusal refusal={listing} />
  if (!listing.value.ok) {
    const { kind, detail } = listing.value.failure
    return (
      <p className="bad" role="alert">
        {withSpace(t('model.listFailed', { cause: t(`failure.${kind}.title`) }))}
        <code className="detail">{detail}</code>
      </p>
    )
  }

  const { models } = listing.value
  if (models.length === 0) return <p className="field-hint">{t('model.listEmpty')}</p>
  const matching = models.filter((model) => model.toLowerCase().includes(typed.trim().toLowerCase()))
  const shown = matching.length === 0 || models.includes(typed) ? models : matching
  return (
    <div className="model-suggestions">
      {shown.map((model) => (
        <button key={model} type="button" aria-pressed={model === typed} onClick={() => onPick(model)}>
          <code>{model}</code>
        </button>
      ))}
    </div>
  )
}

const EXAMPLE_ENDPOINT = 'https://api.openai.com/v1'

export function KeyNote({ id, source }: { id?: string; source: Provider['key'] }): ReactNode {
  const { t } = useTranslation()
  return (
    <p id={id} className={source === 'memory' || source === 'lost' ? 'key-warning' : 'field-hint'}>
      {t(`model.keyStatus.${source}`)}
    </p>
  )
}

function parseHost(address: string): string | undefined {
  const text = address.trim()
  return URL.parse(text.includes('://') ? text : `http://${text}`)?.host
}

interface ProviderFormProps {
  /** The provider to change, or else the address that a new one starts with. */
  provider?: Provider
  address?: string
  onSaved: (provider: Provider) => void
  /** Shown beside the Save button. */
  children?: ReactNode
}

export function ProviderForm({ provider, address = '', onSaved, children }: ProviderFormProps): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const { providers, lists } = useProviders()
  const ownName = provider?.name === ENVIRONMENT_PROVIDER ? undefined : provider?.name
  const draft = useDraft(providerDrafts, provider ? ['saved', provider.id] : ['new', address], {
    name: ownName ?? '',
    baseUrl: provider?.baseUrl ?? address,
    key: '',
    model: provider?.model ?? '',
    options: provider?.options ?? {},
  })
  const { name, baseUrl, key, model, options } = draft.value
  const setModel = (typed: string): void => draft.change({ model: typed })
  const [listing, setListing] = useState<Reply<'model.list'> | 'loading' | null>(null)
  const [showsOptions, setShowsOptions] = useState(
    draft.isEdited && JSON.stringify(options) !== JSON.stringify(provider?.options ?? {}),
  )
  const [saving, setSaving] = useState(false)
  const [refused, setRefused] = useState<Refused>()
  const form = useRef<HTMLFormElement>(null)

  // A saved key belongs to its host.
  const keySource = provider && parseHost(baseUrl) === parseHost(provider.baseUrl) ? provider.key : 'none'
  // An empty field keeps the saved key. If that key was lost, an empty field means that no key is needed.
  const endpoint = {
    provider: provider?.name ?? null,
    baseUrl: baseUrl.trim(),
    key: key.trim() || (keySource === 'lost' ? '' : undefined),
    options,
  }
  const profile = { ...endpoint, model: model.trim() }
  const hasAddress = endpoint.baseUrl !== '' && !baseUrl.includes(ADDRESS_BLANK)
  const isComplete = hasAddress && profile.model !== ''
  const lacksOnlyModel = hasAddress && !model && keySource !== 'none' && keySource !== 'lost'
  const test = useConnectionTest(profile)
  const usualName = ownName ?? suggestProviderName(baseUrl, providers)
  const listed = listing !== 'loading' && listing?.ok && listing.value.ok ? listing.value.models : undefined
  const ofOthers = providers
    .filter((other) => other.name !== provider?.name && other.name !== ENVIRONMENT_PROVIDER)
    .flatMap((other) =>
      (lists[other.name]?.models ?? [other.model]).map((one) => formatModelRef(other.name, one)),
    )

  function changeAddress(changed: string): void {
    draft.change({ baseUrl: changed })
    setListing(null)
  }

  async function save(): Promise<void> {
    const chosenName = name.trim() || usualName
    setSaving(true)
    const reply = await saveProvider({ ...profile, name: chosenName })
    setSaving(false)
    setRefused(reply.ok ? undefined : reply)
    if (reply.ok) draft.discard()
    const saved = reply.ok && reply.value.providers.find((one) => one.name === chosenName)
    if (saved) onSaved(saved)
  }

  async function list(): Promise<void> {
    setListing('loading')
    setListing(await request('model.list', { endpoint }))
  }

  return (
    <Form ref={form} className="form" onSubmit={save}>
      <div className="field">
        <div className="address-row">
          <div className="field">
            <label htmlFor={`${id}-name`}>{t('providers.name')}</label>
            <TextInput
              id={`${id}-name`}
              placeholder={hasAddress ? usualName : ''}
              value={name}
              onChange={(typed) => draft.change({ name: typed })}
            />
          </div>
          <div className="field">
            <label htmlFor={`${id}-endpoint`}>{t('model.endpoint')}</label>
            <TextInput
              id={`${id}-endpoint`}
              autoFocus={!hasAddress}
              placeholder={EXAMPLE_ENDPOINT}
              value={baseUrl}
              onChange={changeAddress}
            />
          </div>
        </div>
        <ProviderNote baseUrl={baseUrl} onChange={changeAddress} />
      </div>
      <div className="field">
        <label htmlFor={`${id}-key`}>{t('model.key')}</label>
        <input
          id={`${id}-key`}
          className="input"
          type="password"
          aria-describedby={`${id}-key-note`}
          autoFocus={hasAddress && !lacksOnlyModel}
          placeholder={keySource !== 'none' && keySource !== 'lost' ? t('model.keepKey') : undefined}
          value={key}
          onChange={(event) => draft.change({ key: event.target.value })}
        />
        <KeyNote id={`${id}-key-note`} source={keySource} />
      </div>
      <div className="field">
        <label htmlFor={`${id}-model`}>{t('model.name')}</label>
        <div className="field-row">
          <TextInput id={`${id}-model`} autoFocus={lacksOnlyModel} value={model} onChange={setModel} />
          <Button disabled={!hasAddress || listing === 'loading'} onClick={() => void list()}>
            {t('model.list')}
          </Button>
        </div>
        {listing && <ModelSuggestions listing={listing} typed={model} onPick={setModel} />}
      </div>
      <div className="form-more">
        <Fold
          open={showsOptions}
          summary={t('modelOptions.title')}
          onToggle={(open) => setShowsOptions(open || !form.current?.reportValidity())}
        >
          <OptionFields
            model={profile.model}
            listed={listed ?? lists[provider?.name ?? '']?.models ?? []}
            ofOthers={ofOthers}
            options={options}
            onChange={(changed) => draft.change({ options: changed })}
          />
        </Fold>
      </div>
      <CheckResults lines={test.lines} />
      <InlineRefusal refusal={refused} />
      <div className="actions actions-end provider-actions">
        <DraftNote draft={draft} />
        <Button
          className="first-action"
          disabled={!isComplete}
          onClick={() => {
            if (test.isRunning) void request('model.stopCheck', {})
            else if (form.current?.reportValidity()) void test.start()
          }}
        >
          {t(test.isRunning ? 'connection.stop' : 'connection.test')}
        </Button>
        {children}
        <Button type="submit" variant="primary" disabled={saving || !isComplete || draft.isOutdated}>
          {t('common.save')}
        </Button>
      </div>
    </Form>
  )
}
