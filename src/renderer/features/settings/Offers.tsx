import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { ModelStatus } from '#contract/app-state'
import type { Importable, LocalServer } from '#contract/model-commands'
import { presetAt } from '#contract/providers'
import { saveModel } from '../../state/core/app-state'
import type { Refused, Reply } from '../../state/core/bridge'
import { importModel } from '../../state/core/models'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/InlineRefusal'
import { Select } from '../../ui/Select'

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
          {address !== 'same' && t(`found.${address}`)} {isUsable && hasKey && t('found.copiesKey')}
        </p>
        {presetAt(baseUrl)?.id === 'anthropic' && <p className="field-hint">{t('provider.anthropic')}</p>}
      </div>
      {isUsable && <Button onClick={onImport}>{t('found.import')}</Button>}
    </li>
  )
}

/** What can be used without typing: servers on this computer, and endpoints in the user's other settings. */
export function Offers({ onSaved }: { onSaved: (status: ModelStatus) => void }): ReactNode {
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
            onUse={(model) => void take(saveModel({ baseUrl: server.baseUrl, key: '', model }))}
            onLookAgain={() => setLooks(looks + 1)}
          />
        ))}
        {imports.map((offer) => (
          <ImportOffer key={offer.id} offer={offer} onImport={() => void take(importModel(offer.id))} />
        ))}
      </ul>
      <InlineRefusal refusal={refused} />
    </>
  )
}
