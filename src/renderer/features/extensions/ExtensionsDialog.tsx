import './extensions.css'
import { Tabs } from 'radix-ui'
import { type ComponentType, type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { HookRun, HookView } from '#contract/extensions'
import type { SessionRef } from '../../state/session/sessions'
import { closeOverlay, EXTENSION_SECTIONS, type ExtensionSection, openOverlay } from '../../state/core/view'
import { useExtensionsChanger, useExtensionsVersion } from '../../state/core/extensions'
import { useQuery } from '../../state/core/query'
import { request } from '../../state/core/bridge'
import { Modal } from '../../ui/Modal'
import { Fold } from '../../ui/Fold'
import { Output } from '../../ui/Output'
import { Duration } from '../../ui/Time'
import { Button } from '../../ui/Button'
import { Form, TextInput } from '../../ui/Form'
import { InlineRefusal } from '../../ui/RefusalText'
import { Switch } from '../../ui/Switch'
import { Agents } from './Agents'
import { Servers } from './Servers'
import { ExtensionRow, Intro, List, RemoveButton } from './Section'

function Skills({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('skills.list', { root }, useExtensionsVersion(root))
  return (
    <>
      <Intro text={t('skills.intro')} />
      <List root={root} reply={reply}>
        {({ name, origin, description, isForModel, isForUser }) => (
          <ExtensionRow
            key={name}
            name={`/${name}`}
            origin={origin}
            state={isForModel ? !isForUser && t('skills.agentOnly') : t('skills.userOnly')}
          >
            <p className="extension-description">{description}</p>
          </ExtensionRow>
        )}
      </List>
    </>
  )
}

function RunLine({ run: { at, outcome, exitCode, durationMs } }: { run: HookRun }): ReactNode {
  const { t, i18n } = useTranslation()
  return (
    <span>
      {new Date(at).toLocaleTimeString(i18n.language)} ·{' '}
      <span className={outcome === 'passed' ? 'good' : 'bad'}>{t(`hooks.${outcome}`)}</span>
      {exitCode !== null && ` · ${t('call.exit', { code: exitCode })}`} · <Duration ms={durationMs} />
    </span>
  )
}

function HookRow({ hook: { event, matcher, text, origin, runs } }: { hook: HookView }): ReactNode {
  const { t } = useTranslation()
  const [open, onToggle] = useState(false)
  const [last] = runs
  return (
    <ExtensionRow name={event} origin={origin} state={<code>{matcher}</code>}>
      <code className="extension-description">{text}</code>
      {last ? (
        <Fold open={open} onToggle={onToggle} summary={<RunLine run={last} />}>
          {runs.map((run, index) => (
            <div key={index}>
              {index > 0 && <RunLine run={run} />}
              <Output text={run.output || t('call.noOutput')} />
            </div>
          ))}
        </Fold>
      ) : (
        <p>{t('hooks.notRun')}</p>
      )}
    </ExtensionRow>
  )
}

function Hooks({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('hooks.list', { root }, useExtensionsVersion(root))
  return (
    <>
      <Intro text={t('hooks.intro')} />
      <List root={root} reply={reply} empty={t('hooks.empty')}>
        {(hook, index) => <HookRow key={index} hook={hook} />}
      </List>
    </>
  )
}

function Plugins({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('plugins.list', { root }, useExtensionsVersion(root))
  const [source, setSource] = useState('')
  const { change, refusal, isBusy } = useExtensionsChanger(root)

  async function add(): Promise<void> {
    if ((await change('plugins.add', { root, source })).ok) setSource('')
  }
  async function choose(): Promise<void> {
    const chosen = await request('app.chooseFolder', {})
    if (chosen.ok && chosen.value) await change('plugins.add', { root, source: chosen.value })
  }

  return (
    <>
      <Intro text={t('plugins.intro')} />
      <Form className="extension-intro" onSubmit={add}>
        <TextInput
          aria-label={t('plugins.source')}
          placeholder={t('plugins.source')}
          value={source}
          onChange={setSource}
        />
        <Button type="submit" disabled={isBusy || !source.trim()}>
          {t(isBusy && source ? 'plugins.adding' : 'plugins.add')}
        </Button>
        <Button onClick={() => void choose()}>{t('plugins.choose')}</Button>
      </Form>
      <InlineRefusal refusal={refusal} />
      <List root={root} reply={reply} empty={t('plugins.empty')}>
        {({ id, name, description, folder, isOn, isFixed, isAdded, parts }) => (
          <ExtensionRow
            key={id}
            name={name}
            state={parts.map((part) => t(`plugins.part.${part}`)).join(' · ')}
            actions={
              <>
                {isAdded && (
                  <RemoveButton name={name} onRemove={() => void change('plugins.remove', { root, id })} />
                )}
                <Switch
                  aria-label={name}
                  checked={isOn}
                  disabled={isFixed}
                  onCheckedChange={(on) => void change('plugins.setOn', { root, id, isOn: on })}
                />
              </>
            }
          >
            {description && <p className="extension-description">{description}</p>}
            <code className="truncate" title={folder}>
              {folder}
            </code>
          </ExtensionRow>
        )}
      </List>
    </>
  )
}

const SECTIONS: Record<ExtensionSection, ComponentType<{ root: string }>> = {
  skills: Skills,
  agents: Agents,
  mcp: Servers,
  hooks: Hooks,
  plugins: Plugins,
}

/** An accidental Esc or click must not discard a half-filled form. Only Cancel discards it. */
function hasUnsavedForm(): boolean {
  return document.querySelector('.extension-form[data-unsaved=true]') !== null
}

export function ExtensionsDialog({
  session,
  section,
}: {
  session: SessionRef
  section: ExtensionSection
}): ReactNode {
  const { t } = useTranslation()
  const Section = SECTIONS[section]
  function choose(value: string): void {
    if (hasUnsavedForm()) return
    openOverlay({ kind: 'extensions', section: EXTENSION_SECTIONS.find((name) => name === value) ?? section })
  }
  return (
    <Modal title={t('extensions.title')} onClose={() => hasUnsavedForm() || closeOverlay()}>
      <Tabs.Root className="extensions" value={section} onValueChange={choose}>
        <Tabs.List className="side-panel-tabs" aria-label={t('extensions.title')}>
          {EXTENSION_SECTIONS.map((name) => (
            <Tabs.Trigger key={name} value={name}>
              {t(`extensions.section.${name}`)}
            </Tabs.Trigger>
          ))}
        </Tabs.List>
        <Tabs.Content className="extensions-section" value={section}>
          <Section root={session.root} />
        </Tabs.Content>
      </Tabs.Root>
    </Modal>
  )
}
