import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import {
  type PermissionsView,
  type RuleList,
  ruleListSchema,
  type SaveScope,
  saveScopeSchema,
} from '#contract/permissions'
import { parseRule } from '#contract/rule-syntax'
import { useChanger } from '../../state/core/changer'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { InlineRefusal } from '../../ui/InlineRefusal'
import { Select } from '../../ui/Select'
import { RuleAdvice } from './RuleAdvice'
import { SettingRow } from './SettingRow'

/** In the order in which they win. */
const LISTS = ['deny', 'ask', 'allow'] as const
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
  const [scope, setScope] = useState<SaveScope>('local')
  // A rule is malformed for most of the time that it takes to type it.
  const [tried, setTried] = useState(false)
  const isRule = parseRule(text) !== null

  async function add(): Promise<void> {
    setTried(!isRule)
    if (isRule && (await change('permissions.addRule', { ...session, list, text: text.trim(), scope })).ok)
      setText((now) => (now === text ? '' : now))
  }

  return (
    <>
      <form
        className="setting-form"
        onSubmit={(event) => {
          event.preventDefault()
          void add()
        }}
      >
        <input
          autoFocus
          className="input"
          aria-label={t('rules.new')}
          placeholder="Bash(npm test *)"
          spellCheck={false}
          value={text}
          onChange={(event) => setText(event.target.value)}
        />
        <Select
          label={t('rules.listField')}
          value={list}
          options={ruleListSchema.options.map((one) => [one, t(`rules.list.${one}`)])}
          onChange={setList}
        />
        <Select
          label={t('rules.scopeField')}
          value={scope}
          options={saveScopeSchema.options.map((one) => [one, t(`scope.${one}`)])}
          onChange={setScope}
        />
        <Button type="submit" disabled={!text.trim()}>
          {t('rules.add')}
        </Button>
      </form>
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
        {LISTS.map((list) => {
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
