import './extensions.css'
import { Tabs } from 'radix-ui'
import type { ComponentType, ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { SessionRef } from '../../state/session/sessions'
import { closeOverlay, EXTENSION_SECTIONS, type ExtensionSection, openOverlay } from '../../state/core/view'
import { Modal } from '../../ui/Modal'
import { Agents } from './Agents'
import { Hooks } from './Hooks'
import { Plugins } from './Plugins'
import { Servers } from './Servers'
import { Skills } from './Skills'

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
