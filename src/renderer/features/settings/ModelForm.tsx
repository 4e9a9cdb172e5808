import './settings.css'
import { type ReactNode, useId, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import type { ModelOptions } from '#contract/model-options'
import { ADDRESS_BLANK, presetAt, PRESETS } from '#contract/providers'
import { changeModel, useApp } from '../../state/core/app-state'
import { type Refused, type Reply, request } from '../../state/core/bridge'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { withSpace } from '../../ui/format'
import { CheckResults, useConnectionTest } from './ConnectionTest'
import { OptionFields } from './OptionFields'

const HINTED = ['azure', 'anthropic', 'ollama', 'lmstudio', 'llamacpp', 'vllm'] as const

interface AddressProps {
  baseUrl: string
  onChange: (baseUrl: string) => void
}

/** A preset is only a way to fill in the address, so the address decides which one shows. */
function ProviderField({ baseUrl, onChange }: AddressProps): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const group = (label: string, local: boolean): ReactNode => (
    <optgroup label={label}>
      {PRESETS.filter(({ isLocal = false }) => isLocal === local).map((provider) => (
        <option key={provider.id} value={provider.id}>
          {provider.name}
        </option>
      ))}
    </optgroup>
  )
  return (
    <div className="field">
      <label htmlFor={id}>{t('provider.label')}</label>
      <select
        id={id}
        className="input"
        value={presetAt(baseUrl)?.id ?? ''}
        onChange={({ target }) =>
          onChange(PRESETS.find((one) => one.id === target.value)?.addresses[0] ?? '')
        }
      >
        <option value="">{t('provider.custom')}</option>
        {group(t('provider.hosted'), false)}
        {group(t('provider.local'), true)}
      </select>
    </div>
  )
}

function ProviderNote({ baseUrl, onChange }: AddressProps): ReactNode {
  const { t } = useTranslation()
  const provider = presetAt(baseUrl)
  const hinted = HINTED.find((id) => id === provider?.id)
  if (hinted) {
    return <p className={hinted === 'anthropic' ? 'key-warning' : 'field-hint'}>{t(`provider.${hinted}`)}</p>
  }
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

interface ModelFormProps {
  onSaved: (status: ModelStatus) => void
  /** Shown beside the Save button. */
  children?: ReactNode
}

export function KeyNote({ id }: { id?: string }): ReactNode {
  const { t } = useTranslation()
  const key = useApp((state) => state.model.key)
  return (
    <p id={id} className={key === 'memory' || key === 'lost' ? 'key-warning' : 'field-hint'}>
      {t(`model.keyStatus.${key}`)}
    </p>
  )
}

function parseHost(address: string): string | undefined {
  const text = address.trim()
  return URL.parse(text.includes('://') ? text : `http://${text}`)?.host
}

export function ModelForm({ onSaved, children }: ModelFormProps): ReactNode {
  const { t } = useTranslation()
  const id = useId()
  const status = useApp((state) => state.model)
  const [baseUrl, setBaseUrl] = useState(status.baseUrl)
  const [key, setKey] = useState('')
  const [model, setModel] = useState(status.model)
  const [listing, setListing] = useState<Reply<'model.list'> | 'loading' | null>(null)
  const [saving, setSaving] = useState(false)
  const [refused, setRefused] = useState<Refused>()

  const [showsOptions, setShowsOptions] = useState(false)
  const [edited, setEdited] = useState<{ host?: string; options: ModelOptions } | null>(null)
  const saved = useQuery('model.options', showsOptions ? { baseUrl } : null)
  const form = useRef<HTMLFormElement>(null)

  const sameHost = parseHost(baseUrl) === parseHost(status.baseUrl)
  const hasKey = sameHost && status.key !== 'none' && status.key !== 'lost'
  // An empty field keeps the host's stored key. If the stored key was lost, an empty field means that no key is needed.
  const endpoint = {
    baseUrl: baseUrl.trim(),
    key: key.trim() || (sameHost && status.key === 'lost' ? '' : undefined),
  }

  // Options belong to a host. Until they are edited, none are sent and the saved ones apply.
  const options = edited?.host === parseHost(baseUrl) ? edited?.options : undefined
  const profile = { ...endpoint, model: model.trim(), options }
  const hasAddress = endpoint.baseUrl !== '' && !baseUrl.includes(ADDRESS_BLANK)
  const isComplete = hasAddress && profile.model !== ''
  const test = useConnectionTest(profile)

  function changeAddress(address: string): void {
    setBaseUrl(address)
    setListing(null)
  }

  /** A key that was typed for one provider is not sent to the next. */
  function changeProvider(address: string): void {
    if (baseUrl) setKey('')
    changeAddress(address)
    setModel(parseHost(address) === parseHost(status.baseUrl) ? status.model : '')
  }

  async function save(): Promise<void> {
    setSaving(true)
    const reply = await changeModel('model.save', profile)
    setSaving(false)
    setRefused(reply.ok ? undefined : reply)
    if (!reply.ok) return
    setKey('')
    onSaved(reply.value)
  }

  async function list(): Promise<void> {
    setListing('loading')
    setListing(await request('model.list', { endpoint }))
  }

  return (
    <Form ref={form} className="form" onSubmit={save}>
      <div className="field">
        <div className="address-row">
          <ProviderField baseUrl={baseUrl} onChange={changeProvider} />
          <div className="field">
            <label htmlFor={`${id}-endpoint`}>{t('model.endpoint')}</label>
            <TextInput
              id={`${id}-endpoint`}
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
          placeholder={hasKey ? t('model.keepKey') : undefined}
          value={key}
          onChange={(event) => setKey(event.target.value)}
        />
        <KeyNote id={`${id}-key-note`} />
      </div>
      <div className="field">
        <label htmlFor={`${id}-model`}>{t('model.name')}</label>
        <div className="field-row">
          <TextInput id={`${id}-model`} value={model} onChange={setModel} />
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
          {saved && (
            <OptionFields
              model={profile.model}
              listed={listing !== 'loading' && listing?.ok && listing.value.ok ? listing.value.models : []}
              options={options ?? (saved.ok ? saved.value : {})}
              onChange={(changed) => setEdited({ host: parseHost(baseUrl), options: changed })}
            />
          )}
        </Fold>
      </div>
      <CheckResults lines={test.lines} />
      <InlineRefusal refusal={refused} />
      <div className="actions actions-end">
        <Button
          className="test-button"
          disabled={!isComplete}
          onClick={() => {
            if (test.isRunning) void request('model.stopCheck', {})
            else if (form.current?.reportValidity()) void test.start()
          }}
        >
          {t(test.isRunning ? 'connection.stop' : 'connection.test')}
        </Button>
        {children}
        <Button type="submit" variant="primary" disabled={saving || !isComplete}>
          {t('common.save')}
        </Button>
      </div>
    </Form>
  )
}
