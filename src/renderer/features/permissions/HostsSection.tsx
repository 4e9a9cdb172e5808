import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { type ListedHost, listedHostSchema, type SaveScope, saveScopeSchema } from '#contract/permissions'
import { useChanger } from '../../state/core/changer'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { InlineRefusal } from '../../ui/InlineRefusal'
import { Select } from '../../ui/Select'
import type { SectionProps } from './RulesSection'
import { SettingRow } from './SettingRow'

const LISTS = listedHostSchema.shape.list.options

function NewHost({ session }: Pick<SectionProps, 'session'>): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const [text, setText] = useState('')
  const [list, setList] = useState<ListedHost['list']>('allow')
  const [scope, setScope] = useState<SaveScope>('local')

  async function add(): Promise<void> {
    const { ok } = await change('permissions.addHost', { ...session, list, text, scope })
    if (ok) setText((now) => (now === text ? '' : now))
  }

  return (
    <>
      <form
        className="setting-form"
        onSubmit={(event) => {
          event.preventDefault()
          if (text.trim()) void add()
        }}
      >
        <input
          className="input"
          aria-label={t('hosts.new')}
          placeholder="*.example.com"
          spellCheck={false}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Select
          label={t('hosts.listField')}
          value={list}
          options={LISTS.map((one) => [one, t(`rules.list.${one}`)])}
          onChange={setList}
        />
        <Select
          label={t('hosts.scopeField')}
          value={scope}
          options={saveScopeSchema.options.map((one) => [one, t(`scope.${one}`)])}
          onChange={setScope}
        />
        <Button type="submit" disabled={!text.trim()}>
          {t('hosts.add')}
        </Button>
      </form>
      <InlineRefusal refusal={refusal} />
    </>
  )
}

export function HostsSection({ session, view }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const own = (['registries', 'remotes'] as const).flatMap((kind) =>
    (view.projectHosts?.[kind] ?? []).map((text) => ({ kind, text })),
  )

  return (
    <section aria-label={t('hosts.title')}>
      <header>
        <h3>{t('hosts.title')}</h3>
        <p className="small-print muted">{t(view.projectHosts ? 'hosts.lead' : 'hosts.managedOnly')}</p>
      </header>
      <NewHost session={session} />
      {view.hosts.length + own.length > 0 && (
        <div className="setting-list" tabIndex={0}>
          {LISTS.toReversed().map((list) => {
            const listed = view.hosts.filter((host) => host.list === list)
            const added = list === 'allow' ? own : []
            if (listed.length + added.length === 0) return null
            return (
              <div key={list}>
                <h4>
                  {t(`rules.list.${list}`)} <span className="muted">{listed.length + added.length}</span>
                </h4>
                <ul aria-label={t(`hosts.list.${list}`)}>
                  {listed.map((host, index) => (
                    <SettingRow
                      key={`${index} ${host.text}`}
                      text={host.text}
                      source={host}
                      root={session.root}
                      removeLabel={t('folders.remove')}
                      onRemove={() => void change('permissions.removeHost', { ...session, host })}
                    />
                  ))}
                  {added.map(({ kind, text }) => (
                    <li key={`${kind} ${text}`} className="setting-row">
                      <div>
                        <ExactText text={text} />
                      </div>
                      <span className="setting-fixed">{t(`hosts.${kind}`)}</span>
                    </li>
                  ))}
                </ul>
              </div>
            )
          })}
        </div>
      )}
      <InlineRefusal refusal={refusal} />
    </section>
  )
}
