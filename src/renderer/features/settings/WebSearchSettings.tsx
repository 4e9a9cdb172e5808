import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import {
  SEARCH_SERVICES,
  type SearchService,
  searchServiceSchema,
  type WebSearchStatus,
} from '#contract/web-search'
import { type Reply, request } from '../../state/core/bridge'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Loaded } from '../../ui/Loaded'
import { Segments } from '../../ui/Segments'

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

export function WebSearchSettings(): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('webSearch.status', {})
  return (
    <section className="preferences store-settings" aria-label={t('webSearch.title')}>
      <h3>{t('webSearch.title')}</h3>
      <Loaded reply={reply}>{(status) => <SearchForm initial={status} />}</Loaded>
    </section>
  )
}
