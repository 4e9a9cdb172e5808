import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { deleteArchive } from '../../state/worktrees/archives'
import { closeOverlay, focusComposer } from '../../state/core/view'
import { useWorktrees } from '../../state/worktrees/worktrees'
import { Confirmation } from '../../ui/Confirmation'

export function DeleteArchiveDialog({ origin, id }: { origin: string; id: string }): ReactNode {
  const { t } = useTranslation()
  const archive = useWorktrees(({ lists }) => lists[origin]?.archives.find((one) => one.id === id))
  if (!archive) return null
  return (
    <Confirmation
      title={t('archive.deleteTitle')}
      action={t('sessions.delete')}
      onConfirm={() => void deleteArchive(origin, id)}
      onClose={closeOverlay}
      onFocusLost={focusComposer}
    >
      <div>
        <p className="truncate">
          <strong>{archive.name}</strong>
        </p>
        <p className="muted">
          {archive.files > 0 ? t('archive.deleteFiles', { count: archive.files }) : t('archive.deleteBody')}{' '}
          {archive.branch && t('archive.deleteBranch')}
        </p>
      </div>
    </Confirmation>
  )
}
