import './files.css'
import { ChevronDown, ChevronRight, File, FolderOpen, Link, TriangleAlert } from 'lucide-react'
import { type KeyboardEvent, type ReactNode, useMemo, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { useListings } from '../../state/core/folders'
import { openFile, setPanelView, usePanelView } from '../../state/core/panel'
import { rereadDisk } from '../../state/review/disk'
import { useUnsavedPaths } from '../../state/review/edits'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { UnsavedMark } from '../../ui/editor/FilePane'
import { Loading } from '../../ui/Loaded'
import { Placeholder } from '../../ui/Placeholder'
import { Rows } from '../../ui/Rows'
import { OpenFile } from './OpenFile'
import { getParent, type Listings, TOP, type TreeRow, treeRows, visibleFolders } from './tree-rows'

const INDENT = 14

function FileTree({ session, listings }: { session: SessionRef; listings: Listings }): ReactNode {
  const { t } = useTranslation()
  const { folders, opened } = usePanelView(session.sessionId)
  const unsaved = useUnsavedPaths(session.root)
  const rows = useMemo(() => treeRows(listings, folders), [listings, folders])
  // Opening another file from anywhere makes its row the active one.
  const [moved, setMoved] = useState<{ path: string; opened: string | null } | null>(null)
  const activePath = moved?.opened === opened ? moved.path : opened
  const active = Math.max(
    0,
    rows.findIndex((row) => row.path === activePath),
  )
  const moveTo = (row: TreeRow | undefined): void => row && setMoved({ path: row.path, opened })

  function activate(row: TreeRow): void {
    moveTo(row)
    if (row.kind !== 'folder') return openFile(row.path)
    const others = folders.filter((folder) => folder !== row.path)
    setPanelView(session.sessionId, { folders: row.isOpen ? others : [...others, row.path] })
  }

  function onKeyDown(event: KeyboardEvent): void {
    const { key } = event
    const row = rows[active]
    if (!row || event.ctrlKey || event.metaKey || event.altKey) return
    const below = [...rows.slice(active + 1), ...rows.slice(0, active)]
    const toggles = key === (row.isOpen ? 'ArrowLeft' : 'ArrowRight') && row.kind === 'folder'
    if (key === 'Enter' || key === ' ' || toggles) activate(row)
    else if (key === 'ArrowLeft') moveTo(rows.find(({ path }) => path === getParent(row.path)))
    else if (key === 'ArrowRight') moveTo(below.find(({ path }) => getParent(path) === row.path))
    else if (key.length === 1)
      moveTo(below.find(({ name }) => name.toLowerCase().startsWith(key.toLowerCase())))
    else return
    event.preventDefault()
  }

  return (
    <Rows
      role="tree"
      label={t('files.tree')}
      className={opened === null ? 'file-tree' : 'file-tree file-tree-short'}
      items={rows}
      active={active}
      onMove={moveTo}
      onKeyDown={onKeyDown}
      row={(row) => {
        const Icon = { folder: row.isOpen ? ChevronDown : ChevronRight, file: File, link: Link }[row.kind]
        return {
          'aria-level': row.level,
          'aria-posinset': row.position,
          'aria-setsize': row.siblings,
          'aria-expanded': row.kind === 'folder' ? row.isOpen : undefined,
          'aria-selected': row.path === opened,
          onClick: () => activate(row),
          children: (
            <>
              <Icon size={13} style={{ marginLeft: (row.level - 1) * INDENT }} aria-hidden />
              <span className="truncate" title={row.path}>
                {row.name}
              </span>
              {unsaved.includes(row.path) && <UnsavedMark />}
              {row.note && <span className="figures muted"> {t(`files.note.${row.note}`)}</span>}
            </>
          ),
        }
      }}
    />
  )
}

export function Files({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { folders, opened } = usePanelView(session.sessionId)
  const listings = useListings(session.root, visibleFolders(folders))
  if (!listings) return <Loading />

  const top = listings.get(TOP)
  if (!top) {
    return (
      <Placeholder icon={TriangleAlert} title={t('files.failedTitle')}>
        <p>{t('files.failedBody')}</p>
        <div className="actions">
          <Button onClick={rereadDisk}>{t('common.retry')}</Button>
        </div>
      </Placeholder>
    )
  }
  if (top.entries.length === 0 && opened === null) {
    return (
      <Placeholder icon={FolderOpen} title={t('files.emptyTitle')}>
        <p>{t('files.emptyBody')}</p>
      </Placeholder>
    )
  }
  return (
    <>
      <FileTree session={session} listings={listings} />
      {top.omitted > 0 && <p className="file-note">{t('changes.omitted', { count: top.omitted })}</p>}
      {opened !== null && <OpenFile key={opened} session={session} path={opened} />}
    </>
  )
}
