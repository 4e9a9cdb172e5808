import './settings.css'
import { type ReactNode, useId, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import { listModels, saveModel, useApp } from '../../state/app-state'
import type { Refused, Reply } from '../../state/bridge'
import { Button } from '../../ui/Button'
import { RefusalText } from '../../ui/RefusalText'
import { ModelSuggestions } from './ModelSuggestions'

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

function hostOf(address: string): string | undefined {
  return URL.parse(address.trim())?.host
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
  const [refused, setRefused] = useState<Refused | null>(null)

  const sameHost = hostOf(baseUrl) === hostOf(status.baseUrl)
  const hasKey = sameHost && status.key !== 'none' && status.key !== 'lost'
  // An empty field keeps the host's stored key. Where that was lost, it says that none is needed.
  const endpoint = {
    baseUrl: baseUrl.trim(),
    key: key.trim() || (sameHost && status.key === 'lost' ? '' : undefined),
  }

  async function save(): Promise<void> {
    setSaving(true)
    const reply = await saveModel({ ...endpoint, model })
    setSaving(false)
    setRefused(reply.ok ? null : reply)
    if (!reply.ok) return
    setKey('')
    onSaved(reply.value)
  }

  async function list(): Promise<void> {
    setListing('loading')
    setListing(await listModels({ endpoint }))
  }

  return (
    <form
      className="form"
      onSubmit={(event) => {
        event.preventDefault()
        void save()
      }}
    >
      <div className="field">
        <label htmlFor={`${id}-endpoint`}>{t('model.endpoint')}</label>
        <input
          id={`${id}-endpoint`}
          className="input"
          placeholder={EXAMPLE_ENDPOINT}
          spellCheck={false}
          value={baseUrl}
          onChange={(event) => {
            setBaseUrl(event.target.value)
            setListing(null)
          }}
        />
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
          <input
            id={`${id}-model`}
            className="input"
            spellCheck={false}
            value={model}
            onChange={(event) => setModel(event.target.value)}
          />
          <Button disabled={!endpoint.baseUrl || listing === 'loading'} onClick={() => void list()}>
            {t('model.list')}
          </Button>
        </div>
        {listing && <ModelSuggestions listing={listing} typed={model} onPick={setModel} />}
      </div>
      {refused && (
        <div className="bad" role="alert">
          <RefusalText refusal={refused} />
        </div>
      )}
      <div className="actions actions-end">
        {children}
        <Button type="submit" variant="primary" disabled={saving || !endpoint.baseUrl || !model.trim()}>
          {t('common.save')}
        </Button>
      </div>
    </form>
  )
}
