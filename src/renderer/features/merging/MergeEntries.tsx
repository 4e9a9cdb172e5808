import './merging.css'
import { GitMerge, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { Finding } from '#contract/together'
import { useFold } from '../../state/core/reading'
import { openMergeAll, useFindings, useMergeAllReports, useTogether } from '../../state/worktrees/together'
import {
  openMerge,
  useIsGitTooOld,
  useConflictStatus,
  useConflictStatuses,
} from '../../state/worktrees/merging'
import { useView } from '../../state/core/view'
import { useWorktree } from '../../state/worktrees/worktrees'
import { Button, IconButton } from '../../ui/Button'
import { FindingView, toFindingKey } from './Findings'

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

/** Shown once there is more than one worktree to merge, and for as long as there is something to report. */
export function MergeAllButton({ origin }: { origin: string }): ReactNode {
  const { t } = useTranslation()
  const count = useConflictStatuses(origin)?.filter(({ base, hasWork }) => base && hasWork).length ?? 0
  const isRunning = useTogether((all) => Boolean(all[origin]?.mergeAll))
  const hasReport = useMergeAllReports((all) => Boolean(all[origin]))
  if (count < 2 && !isRunning && !hasReport) return null
  return (
    <Button className="merge-all-button" icon={GitMerge} onClick={() => openMergeAll(origin)}>
      {t(isRunning ? 'mergeAll.running' : hasReport ? 'mergeAll.result' : 'mergeAll.title')}
    </Button>
  )
}

/** The session's own verdict and the conflict warnings say the rest. */
const NOTED: Finding['kind'][] = ['fails-together', 'fails-with-base', 'base-fails', 'flaky', 'unchecked']

function TogetherNote({ finding, root }: { finding: Finding; root: string }): ReactNode {
  const { t } = useTranslation()
  const { open, onToggle } = useFold(`together:${root}:${toFindingKey(finding)}`, true)
  if (!open) return null
  return (
    <section className="together-note" aria-label={t('together.title')}>
      <FindingView finding={finding} root={root} />
      <IconButton icon={X} label={t('common.dismiss')} onClick={() => onToggle(false)} />
    </section>
  )
}

/** What stands between a worktree and its base. */
export function MergeBanner({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  const isUnfinished = useConflictStatus(root)?.isUnfinished
  const isOpen = useView(({ overlay }) => overlay?.kind === 'merge')
  const findings = useFindings(root).filter(({ kind }) => NOTED.includes(kind))
  if (isOpen) return null
  if (!isUnfinished)
    return findings.map((finding) => (
      <TogetherNote key={toFindingKey(finding)} finding={finding} root={root} />
    ))
  return (
    <div className="merge-banner" role="status">
      <GitMerge className="needs-you" size={15} aria-hidden />
      <p>{t('merge.unfinished')}</p>
      <Button onClick={() => openMerge(root)}>{t('merge.goOn')}</Button>
    </div>
  )
}
