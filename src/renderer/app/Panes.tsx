import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { Group, type LayoutChangedMeta, Panel, Separator, usePanelRef } from 'react-resizable-panels'
import { isPaneOpen, isWide, setPaneWidth, usePanes } from '../state/core/panes'

const MIN_WIDTHS = { sidebar: 190, conversation: 400, panel: 300 }

interface PanesProps {
  sidebar: ReactNode
  panel: ReactNode
  children: ReactNode
}

export function Panes({ sidebar, panel, children }: PanesProps): ReactNode {
  const { t } = useTranslation()
  const sidebarOpen = usePanes((panes) => isPaneOpen(panes, 'sidebar'))
  const panelOpen = usePanes((panes) => isPaneOpen(panes, 'panel'))
  const widths = usePanes((panes) => panes.widths)
  const sidebarRef = usePanelRef()
  const panelRef = usePanelRef()
  const wide = usePanes(isWide)

  useEffect(() => {
    if (!wide) return
    // The group takes a frame to notice that the sidebar has come or gone.
    const resize = (size: string | number): void =>
      void requestAnimationFrame(() => panelRef.current?.resize(size))
    resize('100%')
    return () => resize(usePanes.getState().widths.panel)
  }, [wide, panelRef])

  function remember(_layout: unknown, { isUserInteraction }: LayoutChangedMeta): void {
    if (!isUserInteraction || wide) return
    // Sizes are read from the page, which shows a keyboard resize only in the next frame.
    requestAnimationFrame(() => {
      if (sidebarRef.current) setPaneWidth('sidebar', sidebarRef.current.getSize().inPixels)
      if (panelRef.current) setPaneWidth('panel', panelRef.current.getSize().inPixels)
    })
  }

  const side = { className: 'pane', groupResizeBehavior: 'preserve-pixel-size' } as const
  return (
    <Group className="panes" onLayoutChanged={remember}>
      {sidebarOpen && (
        <>
          <Panel
            {...side}
            id="sidebar"
            panelRef={sidebarRef}
            defaultSize={widths.sidebar}
            minSize={MIN_WIDTHS.sidebar}
            maxSize={420}
          >
            {sidebar}
          </Panel>
          <Separator className="pane-separator" aria-label={t('frame.sidebar.resize')} />
        </>
      )}
      <Panel id="conversation" className="pane" minSize={MIN_WIDTHS.conversation}>
        {children}
      </Panel>
      {panelOpen && (
        <>
          <Separator className="pane-separator" aria-label={t('frame.panel.resize')} />
          <Panel
            {...side}
            id="panel"
            panelRef={panelRef}
            defaultSize={widths.panel}
            minSize={MIN_WIDTHS.panel}
          >
            {panel}
          </Panel>
        </>
      )}
    </Group>
  )
}
