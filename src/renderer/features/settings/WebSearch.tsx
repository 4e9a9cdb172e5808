import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import {
  SEARCH_SERVICES,
  type SearchService,
  searchServiceSchema,
  type WebSearchStatus,
} from '#contract/web-search'
import { type Reply, request } from '../../state/core/bridge'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { DraftNote } from '../../ui/DraftNote'
import { Form, TextInput } from '../../ui/Form'
import { Loaded } from '../../ui/Loaded'
import { InlineRefusal } from '../../ui/RefusalText'
import { Segments } from '../../ui/Segments'

const choices = defineDrafts('search-service', z.object({ service: searchServiceSchema.nullable() }))
/** By service, so that a look at another one loses nothing, and no key goes to the wrong one. */
const fields = defineDrafts('search', z.object({ address: z.string(), key: z.string() }), {
  withoutSecrets: (form) => ({ ...form, key: '' }),
})

function TestOutcome({ reply }: { reply: Reply<'webSearch.test'> }): ReactNode {
  const { t } = useTranslation()
  if (!reply.ok) return <InlineRefusal refusal={reply} />
  if ('count' in reply.value) return <p className="field-hint good">{t('webSearch.works', reply.value)}</p>
  return <p className="field-hint bad search-failure">{reply.value.failure}</p>
}

function SearchForm({ initial }: { initial: WebSearchStatus }): ReactNode {
  const { t } = useTranslation()
  const [saved, setSaved] = useState(initial)
  const choice = useDraft(choices, '', { service: saved.service })
  const { service } = choice.value
  const usualAddress = service && service !== saved.service ? SEARCH_SERVICES[service].address : saved.address
  const form = useDraft(fields, service ?? '', { address: service ? usualAddress : '', key: '' })
  const { address, key } = form.value
  const draft = {
    isEdited: choice.isEdited || form.isEdited,
    isOutdated: choice.isOutdated || form.isOutdated,
    keep: () => [choice, form].forEach((part) => part.keep()),
    discard: () => [choice, form].forEach((part) => part.discard()),
  }
  const [outcome, setOutcome] = useState<Reply<'webSearch.test'> | 'testing' | null>(null)
  const keyState = address === saved.address ? saved.key : 'none'

  function choose(chosen: SearchService | 'none'): void {
    setOutcome(null)
    choice.set({ service: chosen === 'none' ? null : chosen })
  }

  async function save(): Promise<void> {
    const reply = await request('webSearch.save', { service, address, key: key || undefined })
    if (!reply.ok) return setOutcome(reply)
    setSaved(reply.value)
    draft.discard()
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
            onChange={(typed) => form.change({ address: typed })}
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
            onChange={({ target }) => form.change({ key: target.value })}
          />
        </label>
      )}
      {service && keyState === 'memory' && <p className="key-warning">{t('webSearch.keyInMemory')}</p>}
      <div role="status">{outcome && outcome !== 'testing' && <TestOutcome reply={outcome} />}</div>
      {(service ?? saved.service) && (
        <div className="actions">
          <Button type="submit" disabled={outcome === 'testing' || draft.isOutdated}>
            {t(outcome === 'testing' ? 'webSearch.testing' : service ? 'webSearch.save' : 'webSearch.remove')}
          </Button>
          <DraftNote draft={draft} />
        </div>
      )}
    </Form>
  )
}

export function WebSearch(): ReactNode {
  return (
    <Loaded reply={useQuery('webSearch.status', {})}>{(status) => <SearchForm initial={status} />}</Loaded>
  )
}
