import { GitBranchPlus, GitFork, Rewind } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { forkFrom, forkIntoWorktreeFrom, openRewind } from '../../state/rewind'
import type { SessionRef } from '../../state/sessions'
import { useCanMakeWorktree } from '../../state/worktrees'
import { IconButton } from '../../ui/Button'

interface MessageActionsProps {
  id: string
  session: SessionRef
  canRewind: boolean
}

export function MessageActions({ id, session, canRewind }: MessageActionsProps): ReactNode {
  const { t } = useTranslation()
  const canMakeWorktree = useCanMakeWorktree(session.root)
  return (
    <div className="message-actions">
      {canMakeWorktree && (
        <IconButton
          className="message-fork"
          icon={GitBranchPlus}
          label={t('worktrees.fork')}
          onClick={() => void forkIntoWorktreeFrom(session, id)}
        />
      )}
      <IconButton
        className="message-fork"
        icon={GitFork}
        label={t('rewind.forkHere')}
        onClick={() => void forkFrom(session, id)}
      />
      {canRewind && (
        <IconButton
          icon={Rewind}
          label={t('rewind.confirm.message')}
          onClick={() => openRewind({ kind: 'message', message: id })}
        />
      )}
    </div>
  )
}
