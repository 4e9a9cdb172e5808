import { type ComponentProps, type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import {
  type ListedHost,
  listedHostSchema,
  type PermissionsView,
  type RuleList,
  ruleListSchema,
  type SaveScope,
  saveScopeSchema,
  type Source,
} from '#contract/permissions'
import { parseRule } from '#contract/rule-syntax'
import { useChanger } from '../../state/core/query'
import { chooseFolder } from '../../state/core/permissions'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { ExactText } from '../../ui/ExactText'
import { InlineRefusal } from '../../ui/RefusalText'
import { Form, Select } from '../../ui/Form'
import { RuleAdvice } from './RuleAdvice'
import { SourceText } from './SourceText'

interface AddFormProps {
  /** The part of the catalogue that names the controls. */
  section: 'rules' | 'hosts' | 'folders'
  text: string
  setText: (update: (text: string) => string) => void
  input: Pick<ComponentProps<'input'>, 'placeholder' | 'autoFocus'>
  firstScope: SaveScope
  /** The button's label while the field is empty. Without it, the button is then disabled. */
  emptyAction?: string
  /** Resolves with whether the entry was added. */
  onAdd: (scope: SaveScope) => Promise<boolean>
  /** More controls, after the text field. */
  children?: ReactNode
}

/** The form that adds a rule, a host or a folder. */
function AddForm(props: AddFormProps): ReactNode {
  const { section, text, setText, input, firstScope, emptyAction, onAdd, children } = props
  const { t } = useTranslation()
  const [scope, setScope] = useState(firstScope)
  const isEmpty = text.trim() === ''

  async function add(): Promise<void> {
    // Text that was typed while the entry was being saved stays.
    if (await onAdd(scope)) setText((now) => (now === text ? '' : now))
  }

  return (
    <Form className="setting-form" onSubmit={add}>
      <input
        className="input"
        aria-label={t(`${section}.new`)}
        spellCheck={false}
        value={text}
        onChange={({ target: { value } }) => setText(() => value)}
        {...input}
      />
      {children}
      <Select
        label={t(`${section}.scopeField`)}
        value={scope}
        options={saveScopeSchema.options.map((one) => [one, t(`scope.${one}`)])}
        onChange={setScope}
      />
      <Button type="submit" disabled={isEmpty && !emptyAction}>
        {(isEmpty && emptyAction) || t(`${section}.add`)}
      </Button>
    </Form>
  )
}

interface SettingRowProps {
  text: string
  source: Source
  root: string
  ignored?: PermissionsView['rules'][number]['ignored']
  removeLabel: string
  onRemove: () => void
}

/** A rule, host or folder, with its source and a button to remove it. */
function SettingRow({ text, source, root, ignored, removeLabel, onRemove }: SettingRowProps): ReactNode {
  const { t } = useTranslation()
  return (
    <li className="setting-row" data-ignored={ignored !== undefined}>
      <div>
        <ExactText text={text} />
        <SourceText source={source} root={root} />
        {ignored && <span className="setting-ignored">{t(`rules.ignored.${ignored}`)}</span>}
      </div>
      {source.scope === 'managed' || source.scope === 'flags' ? (
        <span className="setting-fixed">{t(`rules.fixed.${source.scope}`)}</span>
      ) : (
        // The next row moves up under the second half of a double click.
        <Button variant="quiet" aria-description={text} onClick={(event) => event.detail <= 1 && onRemove()}>
          {removeLabel}
        </Button>
      )}
    </li>
  )
}

/** Highest priority first. */
const RULE_LISTS = ['deny', 'ask', 'allow'] as const
const FILTER_FROM = 9

export interface SectionProps {
  session: SessionRef
  view: PermissionsView
}

function NewRule({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const [text, setText] = useState('')
  const [list, setList] = useState<RuleList>('allow')
  // A rule is malformed for most of the time that it takes to type it.
  const [tried, setTried] = useState(false)
  const isRule = parseRule(text) !== null

  async function add(scope: SaveScope): Promise<boolean> {
    setTried(!isRule)
    return isRule && (await change('permissions.addRule', { ...session, list, text: text.trim(), scope })).ok
  }

  return (
    <>
      <AddForm
        section="rules"
        text={text}
        setText={setText}
        input={{ placeholder: 'Bash(npm test *)', autoFocus: true }}
        firstScope="local"
        onAdd={add}
      >
        <Select
          label={t('rules.listField')}
          value={list}
          options={ruleListSchema.options.map((one) => [one, t(`rules.list.${one}`)])}
          onChange={setList}
        />
      </AddForm>
      {(tried || isRule) && <RuleAdvice typed={[text]} allows={list === 'allow'} />}
      <InlineRefusal refusal={refusal} />
    </>
  )
}

export function RulesSection({ session, view }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const [filter, setFilter] = useState('')
  const wanted = filter.trim().toLowerCase()
  const rules = view.rules.filter(({ text, file, scope }) =>
    `${text} ${t(`scope.${scope}`)} ${file ?? ''}`.toLowerCase().includes(wanted),
  )

  return (
    <section aria-label={t('rules.title')}>
      <header>
        <h3>{t('rules.title')}</h3>
        <p className="small-print muted">{t('rules.lead')}</p>
      </header>
      {view.canAddRules ? <NewRule session={session} /> : <p className="muted">{t('rules.managedOnly')}</p>}
      <div className="setting-list" tabIndex={0}>
        {(view.rules.length >= FILTER_FROM || filter !== '') && (
          <input
            className="rule-filter"
            aria-label={t('rules.filter')}
            placeholder={t('rules.filter')}
            spellCheck={false}
            value={filter}
            onChange={(event) => setFilter(event.target.value)}
          />
        )}
        {rules.length === 0 && <p className="pane-note">{t(wanted ? 'rules.noMatch' : 'rules.none')}</p>}
        {RULE_LISTS.map((list) => {
          const listed = rules.filter((rule) => rule.list === list)
          if (listed.length === 0) return null
          return (
            <div key={list}>
              <h4>
                {t(`rules.list.${list}`)} <span className="muted">{listed.length}</span>
              </h4>
              <ul aria-label={t(`rules.list.${list}`)}>
                {listed.map(({ ignored, ...rule }, index) => (
                  <SettingRow
                    key={`${index} ${rule.text}`}
                    text={rule.text}
                    source={rule}
                    root={session.root}
                    ignored={ignored}
                    removeLabel={t('rules.revoke')}
                    onRemove={() => void change('permissions.revoke', { ...session, rule })}
                  />
                ))}
              </ul>
            </div>
          )
        })}
      </div>
      <InlineRefusal refusal={refusal} />
    </section>
  )
}

export function FoldersSection({ session, view }: SectionProps): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const [typed, setTyped] = useState('')

  async function add(scope: SaveScope): Promise<boolean> {
    const path = typed.trim() || (await chooseFolder())
    return path !== null && (await change('permissions.addFolder', { ...session, path, scope })).ok
  }

  return (
    <section aria-label={t('folders.title')}>
      <header>
        <h3>{t('folders.title')}</h3>
        <p className="small-print muted">{t('folders.lead')}</p>
      </header>
      <AddForm
        section="folders"
        text={typed}
        setText={setTyped}
        input={{ placeholder: '../shared' }}
        firstScope="session"
        emptyAction={t('folders.choose')}
        onAdd={add}
      />
      <InlineRefusal refusal={refusal} />
      {view.folders.length > 0 && (
        <ul className="setting-list" tabIndex={0}>
          {view.folders.map((folder, index) => (
            <SettingRow
              key={`${index} ${folder.path}`}
              text={folder.path}
              source={folder}
              root={session.root}
              removeLabel={t('folders.remove')}
              onRemove={() => void change('permissions.removeFolder', { ...session, folder })}
            />
          ))}
        </ul>
      )}
    </section>
  )
}

const HOST_LISTS = listedHostSchema.shape.list.options

function NewHost({ session }: Pick<SectionProps, 'session'>): ReactNode {
  const { t } = useTranslation()
  const { change, refusal } = useChanger()
  const [text, setText] = useState('')
  const [list, setList] = useState<ListedHost['list']>('allow')

  return (
    <>
      <AddForm
        section="hosts"
        text={text}
        setText={setText}
        input={{ placeholder: '*.example.com' }}
        firstScope="local"
        onAdd={async (scope) => (await change('permissions.addHost', { ...session, list, text, scope })).ok}
      >
        <Select
          label={t('hosts.listField')}
          value={list}
          options={HOST_LISTS.map((one) => [one, t(`rules.list.${one}`)])}
          onChange={setList}
        />
      </AddForm>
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
          {HOST_LISTS.toReversed().map((list) => {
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
                      onRemove={() => void change('permissions.removeHost', { ...session, entry: host })}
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
