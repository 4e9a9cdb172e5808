import { Fragment, type ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { PluginContents } from '#contract/plugins'
import { type Reply, request } from '../../state/core/bridge'
import { useExtensionsChanger } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { Button } from '../../ui/Button'
import { Loaded } from '../../ui/Loaded'
import { InlineRefusal } from '../../ui/RefusalText'
import { PluginNotes } from './Notes'
import { Download } from './PluginSource'

function Contents({ contents: { runs, skills, agents } }: { contents: PluginContents }): ReactNode {
  const { t } = useTranslation()
  const kinds = [...new Set(runs.map(({ kind }) => kind))]
  const names = [
    ['skills', skills.map((name) => `/${name}`)],
    ['agents', agents],
  ] as const
  return (
    <dl className="plugin-contents small-print">
      {kinds.length === 0 && <dt>{t('plugins.runsNothing')}</dt>}
      {kinds.map((kind) => (
        <Fragment key={kind}>
          <dt>{t(`plugins.runs.${kind}`)}</dt>
          {runs
            .filter((run) => run.kind === kind)
            .map(({ text }) => (
              <dd key={text} className="plugin-run">
                <code>{text}</code>
              </dd>
            ))}
        </Fragment>
      ))}
      {names
        .filter(([, listed]) => listed.length > 0)
        .map(([kind, listed]) => (
          <Fragment key={kind}>
            <dt>{t(`settings.section.${kind}`)}</dt>
            <dd className="muted">{listed.join(' · ')}</dd>
          </Fragment>
        ))}
    </dl>
  )
}

export function InstalledContents({ root, id }: { root: string; id: string }): ReactNode {
  const reply = useQuery('plugins.inspect', { root, id })
  return (
    <Loaded reply={reply}>
      {(contents) => (
        <>
          <Contents contents={contents} />
          <code>{contents.folder}</code>
        </>
      )}
    </Loaded>
  )
}

interface PluginReviewProps {
  root: string
  id: string
  /** `null` while the plugin downloads. */
  reply: Reply<'plugins.preview'> | null
  onClose: (isInstalled: boolean) => void
}

/** What a plugin would run, before it is installed or updated. */
export function PluginReview({ root, id, reply, onClose }: PluginReviewProps): ReactNode {
  const { t } = useTranslation()
  const { change, refusal, isBusy } = useExtensionsChanger(root)
  const preview = reply?.ok ? reply.value : null

  async function install(token: string): Promise<void> {
    if ((await change('plugins.install', { root, token })).ok) onClose(true)
  }
  function back(): void {
    void request('plugins.cancel', { root })
    onClose(false)
  }

  return (
    <section className="extension-form" aria-label={id}>
      <div className="extension-head">
        <code className="truncate">{id}</code>
        <span className="extension-state small-print muted">{preview?.version}</span>
      </div>
      {!reply && <Download root={root} />}
      {preview && (
        <>
          <div className="extension-detail small-print muted">
            <p>{preview.description}</p>
            <code>{preview.source}</code>
            <PluginNotes folder={preview.folder} problems={preview.problems} />
          </div>
          <Contents contents={preview} />
          <p className="small-print muted" role="status">
            {t(preview.change === 'none' ? 'plugins.upToDate' : 'plugins.caution')}
          </p>
        </>
      )}
      <InlineRefusal refusal={reply?.ok === false ? reply : refusal} />
      <div className="actions">
        <Button autoFocus onClick={back}>
          {t('plugins.back')}
        </Button>
        {preview && preview.change !== 'none' && (
          <Button variant="primary" disabled={isBusy} onClick={() => void install(preview.token)}>
            {t(`plugins.${preview.change}`)}
          </Button>
        )}
      </div>
    </section>
  )
}
