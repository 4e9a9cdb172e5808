import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { DefaultModeView, Mode } from '#contract/permissions'
import type { StoreLimits, StoreStatus } from '#contract/store'
import {
  SEARCH_SERVICES,
  type SearchService,
  searchServiceSchema,
  type WebSearchStatus,
} from '#contract/web-search'
import { setPreferences, useApp } from '../../state/core/app-state'
import { useQuery } from '../../state/core/query'
import { perform } from '../../state/core/refusals'
import { closeOverlay, openOverlay } from '../../state/core/view'
import { type Reply, request } from '../../state/core/bridge'
import { Button } from '../../ui/Button'
import { formatSize } from '../../ui/format'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { Segments } from '../../ui/Segments'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Providers } from './Providers'

function TestOutcome({ reply }: { reply: Reply<'webSearch.test'> }): ReactNode {
  const { t } = useTranslation()
  if (!reply.ok) return <InlineRefusal refusal={reply} />
  if ('count' in reply.value) return <p className="field-hint good">{t('webSearch.works', reply.value)}</p>
  return <p className="field-hint bad search-failure">{reply.value.failure}</p>
}

function SearchForm({ initial }: { initial: WebSearchStatus }): ReactNode {
  const { t } = useTranslation()
  const [saved, setSaved] = useState(initial)
  const [{ service, address }, setChoice] = useState<Pick<WebSearchStatus, 'service' | 'address'>>(initial)
  const [key, setKey] = useState('')
  const [outcome, setOutcome] = useState<Reply<'webSearch.test'> | 'testing' | null>(null)
  const keyState = address === saved.address ? saved.key : 'none'

  function choose(chosen: SearchService | 'none'): void {
    setOutcome(null)
    if (chosen === 'none') setChoice({ service: null, address: '' })
    else
      setChoice(
        chosen === saved.service ? saved : { service: chosen, address: SEARCH_SERVICES[chosen].address },
      )
  }

  async function save(): Promise<void> {
    const reply = await request('webSearch.save', { service, address, key: key || undefined })
    if (!reply.ok) return setOutcome(reply)
    setSaved(reply.value)
    setChoice(reply.value)
    setKey('')
    if (!service) return
    setOutcome('testing')
    setOutcome(await request('webSearch.test', {}))
  }

  const services = searchServiceSchema.options.map((one): [SearchService, string] => [
    one,
    SEARCH_SERVICES[one].name,
  ])
  return (
    <Form className="search-form" onSubmit={save}>
      <Segments
        label={t('webSearch.service')}
        value={service ?? 'none'}
        options={[['none', saved.provider ?? t('webSearch.none')], ...services]}
        onChange={choose}
      />
      {!service && (
        <p className="field-hint">
          {t(saved.provider ? 'webSearch.own' : 'webSearch.howToAdd', { provider: saved.provider })}
        </p>
      )}
      {service && (
        <label className="field">
          {t('webSearch.address')}
          <TextInput
            required
            placeholder="http://localhost:8888"
            value={address}
            onChange={(typed) => setChoice({ service, address: typed })}
          />
        </label>
      )}
      {service && service !== 'searxng' && (
        <label className="field">
          {t('webSearch.key')}
          <input
            className="input"
            type="password"
            required={keyState === 'none' || keyState === 'lost'}
            placeholder={keyState === 'keychain' ? t('webSearch.keyStored') : ''}
            value={key}
            onChange={({ target }) => setKey(target.value)}
          />
        </label>
      )}
      {service && keyState === 'memory' && <p className="key-warning">{t('webSearch.keyInMemory')}</p>}
      <div role="status">{outcome && outcome !== 'testing' && <TestOutcome reply={outcome} />}</div>
      {(service ?? saved.service) && (
        <div className="actions">
          <Button type="submit" disabled={outcome === 'testing'}>
            {t(outcome === 'testing' ? 'webSearch.testing' : service ? 'webSearch.save' : 'webSearch.remove')}
          </Button>
        </div>
      )}
    </Form>
  )
}

function WebSearchSettings(): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('webSearch.status', {})
  return (
    <section className="preferences store-settings" aria-label={t('webSearch.title')}>
      <h3>{t('webSearch.title')}</h3>
      <Loaded reply={reply}>{(status) => <SearchForm initial={status} />}</Loaded>
    </section>
  )
}

function Choice({ initial }: { initial: DefaultModeView }): ReactNode {
  const { t } = useTranslation()
  const [{ mode, modes, isFixed }, setView] = useState(initial)
  // A mode that only the settings file can set is shown too.
  const shown = [...new Set(isFixed ? [mode] : [...modes, mode])]

  async function change(picked: Mode): Promise<void> {
    const chosen = modes.find((one) => one === picked)
    if (!chosen) return
    const reply = await perform('permissions.setDefaultMode', { mode: chosen })
    if (reply.ok) setView(reply.value)
  }

  return (
    <>
      <Segments
        label={t('defaultMode.label')}
        value={mode}
        options={shown.map((one): [Mode, string] => [one, t(`mode.name.${one}`)])}
        onChange={(picked) => void change(picked)}
      />
      <p className="field-hint">
        {t(isFixed ? 'defaultMode.fixed' : 'defaultMode.hint', { meaning: t(`mode.meaning.${mode}`) })}
      </p>
    </>
  )
}

function DefaultMode(): ReactNode {
  const reply = useQuery('permissions.defaultMode', {})
  return (
    <div className="preferences default-mode">
      <Loaded reply={reply}>{(view) => <Choice initial={view} />}</Loaded>
    </div>
  )
}

const GIGABYTE = 1024 ** 3
const QUOTAS = [1, 5, 20].map((gigabytes) => gigabytes * GIGABYTE)
const DAYS = [7, 30, 90]

/** A value that was set in the file is offered too. */
function listOptions(
  usual: number[],
  current: number,
  format: (value: number) => string,
): [string, string][] {
  return [...new Set([...usual, current])]
    .sort((one, other) => one - other)
    .map((value) => [`${value}`, format(value)])
}

function Limits({ initial }: { initial: StoreStatus }): ReactNode {
  const { t, i18n } = useTranslation()
  const [{ usedBytes, ...limits }, setStatus] = useState(initial)

  async function change(changed: Partial<StoreLimits>): Promise<void> {
    const reply = await perform('store.configure', { ...limits, ...changed })
    if (reply.ok) setStatus(reply.value)
  }

  return (
    <>
      <p className="field-hint">{t('store.used', { used: formatSize(usedBytes, i18n.language) })}</p>
      <Segments
        label={t('store.quota')}
        value={`${limits.quotaBytes}`}
        options={listOptions(QUOTAS, limits.quotaBytes, (bytes) => formatSize(bytes, i18n.language))}
        onChange={(value) => void change({ quotaBytes: Number(value) })}
      />
      <Segments
        label={t('store.expiry')}
        value={`${limits.expiryDays}`}
        options={listOptions(DAYS, limits.expiryDays, (count) => t('store.days', { count }))}
        onChange={(value) => void change({ expiryDays: Number(value) })}
      />
    </>
  )
}

function StoreSettings(): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('store.status', {})
  return (
    <section className="preferences store-settings">
      <h3>{t('store.title')}</h3>
      <Loaded reply={reply}>{(status) => <Limits initial={status} />}</Loaded>
      <div>
        <Button onClick={() => openOverlay({ kind: 'storage' })}>{t('storage.open')}</Button>
      </div>
    </section>
  )
}

export function Settings({ provider }: { provider?: string }): ReactNode {
  const { t } = useTranslation()
  const { theme, language } = useApp((state) => state.preferences)
  return (
    <Modal title={t('settings.title')} onClose={closeOverlay}>
      <Providers edited={provider} />
      <DefaultMode />
      <div className="preferences">
        <Segments
          label={t('settings.theme')}
          value={theme}
          options={[
            ['system', t('settings.system')],
            ['light', t('settings.light')],
            ['dark', t('settings.dark')],
          ]}
          onChange={(value) => setPreferences({ theme: value })}
        />
        <Segments
          label={t('settings.language')}
          value={language}
          options={[
            ['system', t('settings.system')],
            ['en', t('settings.en')],
            ['zh', t('settings.zh')],
          ]}
          onChange={(value) => setPreferences({ language: value })}
        />
      </div>
      <WebSearchSettings />
      <StoreSettings />
    </Modal>
  )
}
