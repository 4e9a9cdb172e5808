import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { MarketplaceView } from '#contract/plugins'
import { useExtensionsChanger, useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Download, SourceForm } from './PluginSource'
import { ExtensionRow, List, RemoveButton } from './Section'

const PAGE = 40

/** Every word has to be found. Plugins with a word in their name come first. */
function searchPlugins(
  marketplaces: readonly MarketplaceView[],
  search: string,
): { id: string; name: string; description: string; from: string }[] {
  const words = search.toLowerCase().split(/\s+/).filter(Boolean)
  const countIn = (text: string): number => words.filter((word) => text.toLowerCase().includes(word)).length
  return marketplaces
    .flatMap(({ name: from, plugins }) =>
      (plugins ?? []).map((plugin) => ({ ...plugin, from, id: `${plugin.name}@${from}` })),
    )
    .filter(
      ({ id, description, keywords }) => countIn([id, description, ...keywords].join(' ')) === words.length,
    )
    .sort((one, other) => countIn(other.name) - countIn(one.name))
}

interface MarketplacesProps {
  root: string
  /** The ids of the installed plugins. */
  installed: readonly string[]
  search: string
  onSearch: (search: string) => void
  onReview: (id: string) => void
  /** The source that was added held only a plugin. */
  onPluginAdded: () => void
}

export function Marketplaces({
  root,
  installed,
  search,
  onSearch,
  onReview,
  onPluginAdded,
}: MarketplacesProps): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('marketplaces.list', { root }, useExtensionsVersion(root))
  const { change, refusal, isBusy } = useExtensionsChanger(root)
  const [most, setMost] = useState(PAGE)
  const marketplaces = reply?.ok ? reply.value.items : []
  const found = searchPlugins(marketplaces, search)
  return (
    <>
      <SourceForm root={root} kind="marketplaces" onAdded={(name) => name ?? onPluginAdded()} />
      <Download root={root} />
      <InlineRefusal refusal={refusal?.code === 'download-stopped' ? undefined : refusal} />
      <List root={root} reply={reply} empty={t('marketplaces.none')}>
        {({ name, source, origin, plugins }) => (
          <ExtensionRow
            key={name}
            name={name}
            state={plugins && t('marketplaces.count', { count: plugins.length })}
            actions={
              <>
                <Button
                  variant={plugins ? 'quiet' : 'default'}
                  aria-description={name}
                  disabled={isBusy}
                  onClick={() => void change('marketplaces.refresh', { root, name })}
                >
                  {t(plugins ? 'marketplaces.refresh' : 'marketplaces.load')}
                </Button>
                {origin === 'added' && (
                  <RemoveButton
                    name={name}
                    onRemove={() => void change('marketplaces.remove', { root, name })}
                  />
                )}
              </>
            }
          >
            <p className="truncate" title={source}>
              {origin !== 'added' && `${t(`marketplaces.origin.${origin}`)} · `}
              <code>{source}</code>
            </p>
          </ExtensionRow>
        )}
      </List>
      {marketplaces.some(({ plugins }) => plugins) && (
        <>
          <TextInput
            type="search"
            aria-label={t('marketplaces.search')}
            placeholder={t('marketplaces.search')}
            value={search}
            onChange={onSearch}
          />
          {found.length === 0 ? (
            <p className="small-print muted" role="status">
              {t('marketplaces.noMatch')}
            </p>
          ) : (
            <ul className="extension-list" aria-label={t('marketplaces.plugins')}>
              {found.slice(0, most).map(({ id, name, description, from }) => (
                <ExtensionRow
                  key={id}
                  name={name}
                  state={from}
                  actions={
                    installed.includes(id) ? (
                      <span className="small-print muted">{t('plugins.installed')}</span>
                    ) : (
                      <Button aria-description={name} disabled={isBusy} onClick={() => onReview(id)}>
                        {t('plugins.review')}
                      </Button>
                    )
                  }
                >
                  {description && <p className="extension-description">{description}</p>}
                </ExtensionRow>
              ))}
            </ul>
          )}
          {found.length > most && (
            <Button onClick={() => setMost(most + PAGE)}>
              {t('marketplaces.more', { count: found.length - most })}
            </Button>
          )}
        </>
      )}
    </>
  )
}
