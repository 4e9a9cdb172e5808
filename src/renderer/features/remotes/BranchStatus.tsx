import { GitBranch, Loader, TriangleAlert } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useBranches } from '../../state/core/projects'
import {
  hasSucceeded,
  openBranch,
  useRemoteStatus,
  useSync,
  useWatchRemote,
} from '../../state/worktrees/remotes'

/** The status bar's item: the branch, and the commits to pull and to push. */
export function BranchStatus({ root }: { root: string }): ReactNode {
  const { t } = useTranslation()
  useWatchRemote(root)
  const branch = useBranches((branches) => branches[root])
  const { ahead = 0, behind = 0 } = useRemoteStatus(root) ?? {}
  const sync = useSync(root)
  if (!branch) return null
  const toPull = t('remote.behind', { count: behind })
  const toPush = t('remote.ahead', { count: ahead })
  return (
    <button type="button" className="status-item" title={t('remote.open')} onClick={() => openBranch(root)}>
      <GitBranch size={12} aria-hidden />
      <span className="truncate">{branch}</span>
      {behind > 0 && (
        <span className="figures" role="img" aria-label={toPull} title={toPull}>
          ↓{behind}
        </span>
      )}
      {ahead > 0 && (
        <span className="figures" role="img" aria-label={toPush} title={toPush}>
          ↑{ahead}
        </span>
      )}
      {sync && !sync.ended && (
        <Loader className="spinner" size={12} role="img" aria-label={t(`remote.running.${sync.action}`)} />
      )}
      {sync?.ended && !hasSucceeded(sync.ended) && (
        <TriangleAlert className="needs-you" size={12} role="img" aria-label={t('remote.needsYou')} />
      )}
    </button>
  )
}
