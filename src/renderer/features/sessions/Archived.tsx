import { ArchiveRestore, Loader, Trash2 } from 'lucide-react'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { Archive, WorktreeList } from '#contract/worktrees'
import { restoreArchive } from '../../state/worktrees/archives'
import { useFold } from '../../state/core/reading'
import { openOverlay } from '../../state/core/view'
import { IconButton } from '../../ui/Button'
import { Fold } from '../../ui/Fold'
import { Size } from '../../ui/Size'
import { Ago } from '../../ui/Time'

function ArchiveRow({ origin, archive }: { origin: string; archive: Archive }): ReactNode {
  const { t } = useTranslation()
  const { id, name, archivedAt, bytes } = archive
  const [isBusy, setBusy] = useState(false)
  return (
    <li className="archive-row">
      <div>
        <p className="truncate" title={name}>
          <code>{name}</code>
        </p>
        <p className="truncate muted small-print">
          {isBusy ? t('archive.restoring') : <Ago at={archivedAt} />} · <Size bytes={bytes} />
        </p>
      </div>
      {isBusy ? (
        <Loader className="spinner" size={13} aria-hidden />
      ) : (
        <>
          <IconButton
            icon={ArchiveRestore}
            label={t('archive.restore', { name })}
            onClick={() => {
              setBusy(true)
              void restoreArchive(origin, archive).then(() => setBusy(false))
            }}
          />
          <IconButton
            icon={Trash2}
            label={t('archive.delete', { name })}
            onClick={() => openOverlay({ kind: 'delete-archive', root: origin, id })}
          />
        </>
      )}
    </li>
  )
}

export function Archived({ list: { origin, archives } }: { list: WorktreeList }): ReactNode {
  const { t } = useTranslation()
  const fold = useFold(`archived:${origin}`)
  if (archives.length === 0) return null
  return (
    <section className="sidebar-archived" aria-label={t('archive.section')}>
      <Fold
        {...fold}
        summary={`${t('archive.section')} ${archives.length}`}
        aside={<Size bytes={archives.reduce((sum, { bytes }) => sum + bytes, 0)} />}
      >
        <ul tabIndex={0}>
          {archives.map((archive) => (
            <ArchiveRow key={archive.id} origin={origin} archive={archive} />
          ))}
        </ul>
      </Fold>
    </section>
  )
}
