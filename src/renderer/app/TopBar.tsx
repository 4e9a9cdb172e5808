import { PanelLeft, PanelRight, Settings } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { InboxButton } from '../features/inbox/InboxButton'
import { ProjectTabs } from '../features/projects/ProjectTabs'
import { shortcutLabel, useApp } from '../state/core/app-state'
import { isPaneOpen, type Pane, togglePane, usePanes } from '../state/core/panes'
import { usableProject } from '../state/core/projects'
import { openOverlay, useView } from '../state/core/view'
import { Button, IconButton } from '../ui/Button'

function PaneToggle({ pane }: { pane: Pane }): ReactNode {
  const { t } = useTranslation()
  const open = usePanes((panes) => isPaneOpen(panes, pane))
  return (
    <IconButton
      icon={pane === 'sidebar' ? PanelLeft : PanelRight}
      label={t(`frame.${pane}.${open ? 'hide' : 'show'}`)}
      onClick={() => togglePane(pane)}
    />
  )
}

export function TopBar(): ReactNode {
  const { t } = useTranslation()
  const isInboxOpen = useView((view) => view.isInboxOpen)
  const hasPanes = useApp((state) => !isInboxOpen && usableProject(state) !== undefined)
  return (
    <header className="top-bar">
      <InboxButton />
      <ProjectTabs />
      <div className="top-bar-tools">
        {hasPanes && <PaneToggle pane="sidebar" />}
        {hasPanes && <PaneToggle pane="panel" />}
        <IconButton
          icon={Settings}
          label={t('settings.title')}
          onClick={() => openOverlay({ kind: 'settings' })}
        />
        <Button
          className="top-bar-search"
          hint={shortcutLabel('K')}
          onClick={() => openOverlay({ kind: 'palette' })}
        >
          {t('palette.title')}
        </Button>
      </div>
    </header>
  )
}
