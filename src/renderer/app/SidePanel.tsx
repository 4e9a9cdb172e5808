import { Tabs } from 'radix-ui'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { Changes } from '../features/changes/Changes'
import { ContextPanel } from '../features/context/ContextPanel'
import { Files } from '../features/files/Files'
import { visibleFolders } from '../features/files/tree-rows'
import { PreviewPanel } from '../features/preview/PreviewPanel'
import { TerminalPanel } from '../features/terminal/TerminalPanel'
import { useIsAnswered } from '../state/session/conversation'
import { rereadDisk, useDiskQuery, useWatch } from '../state/review/disk'
import { useUnsavedPaths } from '../state/review/edits'
import { openFile, PANEL_TABS, setPanelView, usePanelView } from '../state/core/panel'
import type { SessionRef } from '../state/session/sessions'
import { setWantsFocus } from '../state/core/terminal'

/** Edits to files that are out of sight are not to be forgotten. */
function UnsavedElsewhere({ root, shown }: { root: string; shown: string | null }): ReactNode {
  const { t } = useTranslation()
  const paths = useUnsavedPaths(root).filter((path) => path !== shown)
  if (paths.length === 0) return null
  return (
    <p className="side-panel-note">
      {t('editing.elsewhere')}
      {paths.map((path) => (
        <button key={path} type="button" className="truncate" title={path} onClick={() => openFile(path)}>
          <code>{path.split(/[\\/]/).at(-1)}</code>
        </button>
      ))}
    </p>
  )
}

export function SidePanel({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { root, sessionId } = session
  const { tab, scope, changed, opened, folders } = usePanelView(sessionId)
  const { reply: list, version } = useDiskQuery('changes.list', { ...session, scope }, useIsAnswered(session))
  const paths = list?.ok ? list.value.files.map(({ path }) => path) : []
  const count = paths.length + (list?.ok ? list.value.omitted : 0)
  const shown = tab === 'files' ? opened : (paths.find((path) => path === changed) ?? null)

  const mayMissChanges = useWatch({
    root,
    files: [...(shown === null ? [] : [shown]), ...paths],
    folders: tab === 'files' ? visibleFolders(folders) : [],
    repository: scope.kind === 'uncommitted' || scope.kind === 'base',
  })

  const contents: Record<typeof tab, ReactNode> = {
    changes: <Changes session={session} list={list} version={version} />,
    files: <Files session={session} />,
    preview: <PreviewPanel key={sessionId} session={session} />,
    terminal: <TerminalPanel session={session} />,
    context: <ContextPanel key={sessionId} session={session} />,
  }
  return (
    <Tabs.Root
      asChild
      value={tab}
      onValueChange={(value) =>
        setPanelView(sessionId, { tab: PANEL_TABS.find((name) => name === value) ?? tab })
      }
    >
      <aside className="side-panel">
        <Tabs.List className="side-panel-tabs" aria-label={t('frame.panel.name')}>
          <Tabs.Trigger value="changes">
            {t('changes.title')} {count > 0 && count}
          </Tabs.Trigger>
          <Tabs.Trigger value="files">{t('files.title')}</Tabs.Trigger>
          <Tabs.Trigger value="preview">{t('preview.title')}</Tabs.Trigger>
          <Tabs.Trigger value="terminal" onClick={() => setWantsFocus(true)}>
            {t('terminal.title')}
          </Tabs.Trigger>
          <Tabs.Trigger value="context">{t('context.title')}</Tabs.Trigger>
        </Tabs.List>
        {PANEL_TABS.map((name) => (
          <Tabs.Content key={name} className="side-panel-content" value={name} tabIndex={-1}>
            {contents[name]}
          </Tabs.Content>
        ))}
        <UnsavedElsewhere root={root} shown={tab === 'changes' || tab === 'files' ? shown : null} />
        {mayMissChanges && (
          <p className="side-panel-note">
            {t('files.partlyWatched')}
            <button type="button" onClick={rereadDisk}>
              {t('files.refresh')}
            </button>
          </p>
        )}
      </aside>
    </Tabs.Root>
  )
}
