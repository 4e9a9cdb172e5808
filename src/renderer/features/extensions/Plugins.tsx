import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { PluginView } from '#contract/plugins'
import { type Reply, request } from '../../state/core/bridge'
import { useExtensionsChanger, useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { InlineRefusal } from '../../ui/RefusalText'
import { Segments } from '../../ui/Segments'
import { Switch } from '../../ui/Switch'
import { Marketplaces } from './Marketplaces'
import { PluginNotes, withoutProblems } from './Notes'
import { PluginOptions } from './PluginOptions'
import { InstalledContents, PluginReview } from './PluginReview'
import { Download, SourceForm } from './PluginSource'
import { ExtensionRow, Intro, List, RemoveButton } from './Section'

interface PluginRowProps {
  root: string
  plugin: PluginView
  onReview: (id: string) => void
}

function PluginRow({ root, plugin, onReview }: PluginRowProps): ReactNode {
  const { t } = useTranslation()
  const { id, name, description, version, folder, isOn, isFixed, isAdded, marketplace, address } = plugin
  const { change, refusal, isBusy } = useExtensionsChanger(root)
  const [showsContents, setShowsContents] = useState(false)
  const [showsOptions, setShowsOptions] = useState<boolean>()
  if (showsOptions === undefined && plugin.problems.some(({ kind }) => kind === 'no-option'))
    setShowsOptions(true)
  const parts = plugin.parts.map((part) => t(`plugins.part.${part}`)).join(' · ')
  const actions = (
    <>
      {marketplace && (
        <Button variant={folder ? 'quiet' : 'default'} aria-description={name} onClick={() => onReview(id)}>
          {t(folder ? 'plugins.checkUpdate' : 'plugins.review')}
        </Button>
      )}
      {address && (
        <Button
          variant="quiet"
          aria-description={name}
          disabled={isBusy}
          onClick={() => void change('plugins.add', { root, source: address })}
        >
          {t('plugins.update')}
        </Button>
      )}
      {isAdded && <RemoveButton name={name} onRemove={() => void change('plugins.remove', { root, id })} />}
      <Switch
        aria-label={name}
        checked={isOn}
        disabled={isFixed}
        onCheckedChange={(on) => void change('plugins.setOn', { root, id, isOn: on })}
      />
    </>
  )
  return (
    <ExtensionRow name={name} state={[version, marketplace].filter(Boolean).join(' · ')} actions={actions}>
      {description && <p className="extension-description">{description}</p>}
      <PluginNotes folder={folder} problems={plugin.problems} />
      <InlineRefusal refusal={refusal} />
      {folder && (
        <Fold open={showsContents} onToggle={setShowsContents} summary={t('plugins.contents')} aside={parts}>
          <InstalledContents key={folder} root={root} id={id} />
        </Fold>
      )}
      {plugin.options.length > 0 && (
        <Fold open={showsOptions ?? false} onToggle={setShowsOptions} summary={t('plugins.options')}>
          <PluginOptions root={root} plugin={plugin} />
        </Fold>
      )}
    </ExtensionRow>
  )
}

export function Plugins({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('plugins.list', { root }, useExtensionsVersion(root))
  const [page, setPage] = useState<'installed' | 'browse'>('installed')
  const [search, setSearch] = useState('')
  const [review, setReview] = useState<{ id: string; reply: Reply<'plugins.preview'> | null } | null>(null)

  async function startReview(id: string): Promise<void> {
    const started = { id, reply: null }
    setReview(started)
    const answer = await request('plugins.preview', { root, id })
    const isStopped = !answer.ok && answer.code === 'download-stopped'
    setReview((shown) => (shown !== started ? shown : isStopped ? null : { id, reply: answer }))
  }
  function closeReview(isInstalled: boolean): void {
    setReview(null)
    if (isInstalled) setPage('installed')
  }

  if (review) return <PluginReview root={root} {...review} onClose={closeReview} />
  const onReview = (id: string): void => void startReview(id)
  const installed = reply?.ok ? reply.value.items.flatMap(({ id, folder }) => (folder ? id : [])) : []
  const listed = withoutProblems(reply, ({ file, detail }, items) =>
    items.some(({ problems }) => problems.some((own) => own.file === file && own.detail === detail)),
  )
  return (
    <>
      <Intro text={t('plugins.intro')}>
        <Segments
          label={t('plugins.show')}
          value={page}
          options={[
            ['installed', t('plugins.installed')],
            ['browse', t('plugins.browse')],
          ]}
          onChange={setPage}
        />
      </Intro>
      {page === 'browse' ? (
        <Marketplaces
          root={root}
          installed={installed}
          search={search}
          onSearch={setSearch}
          onReview={onReview}
          onPluginAdded={() => setPage('installed')}
        />
      ) : (
        <>
          <SourceForm root={root} kind="plugins" />
          <Download root={root} />
          <List root={root} reply={listed} empty={t('plugins.empty')}>
            {(plugin) => <PluginRow key={plugin.id} root={root} plugin={plugin} onReview={onReview} />}
          </List>
        </>
      )}
    </>
  )
}
