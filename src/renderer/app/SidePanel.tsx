import { Tabs } from 'radix-ui'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { Changes, useChanges } from '../features/changes/Changes'
import type { SessionRef } from '../state/sessions'

export function SidePanel({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const changes = useChanges(session)
  const count = changes?.ok ? changes.value.length : 0
  return (
    <Tabs.Root asChild defaultValue="changes">
      <aside className="side-panel">
        <Tabs.List className="side-panel-tabs" aria-label={t('frame.panel.name')}>
          <Tabs.Trigger value="changes">
            {t('changes.title')} {count > 0 && count}
          </Tabs.Trigger>
        </Tabs.List>
        <Tabs.Content className="side-panel-content" value="changes" tabIndex={-1}>
          <Changes session={session} changes={changes} />
        </Tabs.Content>
      </aside>
    </Tabs.Root>
  )
}
