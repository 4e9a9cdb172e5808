import './extensions.css'
import { Tabs } from 'radix-ui'
import type { ComponentType, ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { SessionRef } from '../../state/sessions'
import {
  closeOverlay,
  EXTENSION_SECTIONS,
  type ExtensionSection,
  focusComposer,
  openOverlay,
} from '../../state/view'
import { Modal } from '../../ui/Modal'

const SECTIONS: Partial<Record<ExtensionSection, ComponentType<{ session: SessionRef }>>> = {}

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
    openOverlay({ kind: 'extensions', section: EXTENSION_SECTIONS.find((name) => name === value) ?? section })
  }
  return (
    <Modal title={t('extensions.title')} onClose={closeOverlay} onFocusLost={focusComposer}>
      <Tabs.Root className="extensions" value={section} onValueChange={choose}>
        <Tabs.List className="side-panel-tabs" aria-label={t('extensions.title')}>
          {EXTENSION_SECTIONS.map((name) => (
            <Tabs.Trigger key={name} value={name}>
              {t(`extensions.section.${name}`)}
            </Tabs.Trigger>
          ))}
        </Tabs.List>
        <Tabs.Content className="extensions-section" value={section} tabIndex={-1}>
          {Section && <Section session={session} />}
        </Tabs.Content>
      </Tabs.Root>
    </Modal>
  )
}
