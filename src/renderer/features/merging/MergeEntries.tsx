import './merging.css'
import { GitMerge } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { openMerge, useIsGitTooOld, useConflictStatus } from '../../state/worktrees/merging'
import { useView } from '../../state/core/view'
import { useWorktree } from '../../state/worktrees/worktrees'
import { Button } from '../../ui/Button'

export function BaseStatus({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const conflictStatus = useConflictStatus(root)
  const isGitTooOld = useIsGitTooOld()
  const worktree = useWorktree(root)
  if (!conflictStatus) return null
  const { base, ahead, behind } = conflictStatus
  const relation = ahead > 0 ? (behind > 0 ? 'both' : 'ahead') : 'behind'
  return (
    <>
      {base && ahead + behind > 0 && (
        <button
          type="button"
          className="status-item figures"
          onClick={() => openMerge(root, ahead > 0 ? 'land' : 'update')}
        >
          {t(`merge.status.${relation}`, { base, ahead, behind })}
        </button>
      )}
      {!base && worktree && worktree.kind !== 'main' && (
        <button type="button" className="status-item" onClick={() => openMerge(root)}>
          {t('merge.base.status')}
        </button>
      )}
      {isGitTooOld && <span className="status-item">{t('merge.status.oldGit')}</span>}
    </>
  )
}

export function MergeBanner({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const isUnfinished = useConflictStatus(root)?.isUnfinished
  const isOpen = useView(({ overlay }) => overlay?.kind === 'merge')
  if (!isUnfinished || isOpen) return null
  return (
    <div className="merge-banner" role="status">
      <GitMerge className="needs-you" size={15} aria-hidden />
      <p>{t('merge.unfinished')}</p>
      <Button onClick={() => openMerge(root)}>{t('merge.goOn')}</Button>
    </div>
  )
}
