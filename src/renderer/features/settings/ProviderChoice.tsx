import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Importable, LocalServer, Provider } from '#contract/model-commands'
import { type Preset, PRESETS } from '#contract/providers'
import { type Refused, request } from '../../state/core/bridge'
import { useDraftNames } from '../../state/core/drafts'
import {
  loadProviders,
  providerDrafts,
  saveProvider,
  useFirstRun,
  useProviders,
} from '../../state/core/providers'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { Select } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { ProviderForm } from './ProviderForm'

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
  const { file, baseUrl, model, hasKey } = offer
  return (
    <li>
      <div>
        <strong title={file}>{t('found.settings')}</strong>
        <p className="field-hint">{model ? `${baseUrl} · ${model}` : baseUrl}</p>
        {hasKey && <p className="field-hint">{t('found.copiesKey')}</p>}
      </div>
      <Button onClick={onImport}>{t('found.import')}</Button>
    </li>
  )
}

/** What can be used without typing: servers on this computer, and endpoints in the user's other settings. */
function Offers({ onSaved }: { onSaved: (provider: Provider) => void }): ReactNode {
  const { t } = useTranslation()
  const [looks, setLooks] = useState(0)
  const [refused, setRefused] = useState<Refused>()
  const providers = useProviders((state) => state.providers)
  const isNew = ({ baseUrl }: { baseUrl: string }): boolean =>
    !providers.some((provider) => provider.baseUrl === baseUrl && provider.model)
  const foundServers = useQuery('model.findServers', {}, looks)
  const foundImports = useQuery('model.findImports', {}, looks)
  const servers = foundServers?.ok ? foundServers.value.filter(isNew) : []
  const imports = foundImports?.ok ? foundImports.value.filter(isNew) : []

  async function take(baseUrl: string, saving: Promise<{ ok: true } | Refused>): Promise<void> {
    const reply = await saving
    setRefused(reply.ok ? undefined : reply)
    await loadProviders()
    const saved = useProviders.getState().providers.findLast((provider) => provider.baseUrl === baseUrl)
    if (reply.ok && saved) onSaved(saved)
  }

  if (servers.length + imports.length === 0) return null
  return (
    <div className="provider-group">
      <h2>{t('found.title')}</h2>
      <ul className="offers" aria-label={t('found.title')}>
        {servers.map(({ baseUrl, ...server }) => (
          <ServerOffer
            key={baseUrl}
            server={{ baseUrl, ...server }}
            onUse={(model) => void take(baseUrl, saveProvider({ provider: null, baseUrl, key: '', model }))}
            onLookAgain={() => setLooks(looks + 1)}
          />
        ))}
        {imports.map((offer) => (
          <ImportOffer
            key={offer.id}
            offer={offer}
            onImport={() => void take(offer.baseUrl, request('model.import', { id: offer.id }))}
          />
        ))}
      </ul>
      <InlineRefusal refusal={refused} />
    </div>
  )
}

function Presets({ onChoose }: { onChoose: (address: string) => void }): ReactNode {
  const { t } = useTranslation()
  const tile = ({ id, name, addresses }: Preset): ReactNode => (
    <Button key={id} onClick={() => onChoose(addresses[0])}>
      {name}
    </Button>
  )
  return (
    <>
      <div className="provider-group" role="group" aria-label={t('provider.hosted')}>
        <h2>{t('provider.hosted')}</h2>
        <div className="provider-tiles">{PRESETS.filter(({ isLocal }) => !isLocal).map(tile)}</div>
      </div>
      <div className="provider-group" role="group" aria-label={t('provider.local')}>
        <h2>{t('provider.local')}</h2>
        <div className="provider-tiles">{PRESETS.filter(({ isLocal }) => isLocal).map(tile)}</div>
      </div>
    </>
  )
}

interface AddProviderProps {
  /** The name of the button that leaves without adding one. */
  leave: string
  onLeave: () => void
  onAdded?: () => void
}

/** First a choice of provider, then its form. A form that was begun earlier opens at once. */
export function AddProvider({ leave, onLeave, onAdded }: AddProviderProps): ReactNode {
  const { t } = useTranslation()
  // The variables may give an address and a key, and no model.
  const unfinished = useProviders(({ providers }) =>
    providers.find(({ baseUrl, model }) => baseUrl && !model),
  )
  const begun = useDraftNames(providerDrafts, 'new').at(-1)
  const [chosen, setChosen] = useState<{ address: string } | { provider: Provider } | null>(
    begun === undefined ? null : { address: begun },
  )

  function onSaved(provider: Provider): void {
    if (!provider.model) return setChosen({ provider })
    if (provider.key === 'memory') useFirstRun.setState({ showsKeyNote: true })
    onAdded?.()
  }

  if (chosen) {
    return (
      <ProviderForm {...chosen} onSaved={onSaved}>
        <Button onClick={() => setChosen(null)}>{t('providers.back')}</Button>
      </ProviderForm>
    )
  }
  return (
    <>
      {unfinished && (
        <ul className="offers">
          <li>
            <div>{t('found.needsModel', { address: unfinished.baseUrl })}</div>
            <Button onClick={() => setChosen({ provider: unfinished })}>{t('model.choose')}</Button>
          </li>
        </ul>
      )}
      <Offers onSaved={onSaved} />
      <Presets onChoose={(address) => setChosen({ address })} />
      <div className="actions actions-end">
        <Button className="first-action" onClick={() => setChosen({ address: '' })}>
          {t('provider.custom')}
        </Button>
        <Button variant="quiet" onClick={onLeave}>
          {leave}
        </Button>
      </div>
    </>
  )
}
