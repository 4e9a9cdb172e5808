import './files.css'
import { FolderOpen, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { rereadDisk } from '../../state/review/disk'
import { useListings } from '../../state/core/folders'
import { usePanelView } from '../../state/core/panel'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { Loading } from '../../ui/Loading'
import { Placeholder } from '../../ui/Placeholder'
import { FileTree } from './FileTree'
import { OpenFile } from './OpenFile'
import { TOP, visibleFolders } from './tree-rows'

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
