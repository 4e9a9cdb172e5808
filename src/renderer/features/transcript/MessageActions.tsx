import { GitBranchPlus, GitFork, Pin, Rewind } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { pinMessage } from '../../state/session/context'
import { useConversation } from '../../state/session/conversation'
import { forkFrom, forkIntoWorktreeFrom, openRewind } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { useCanMakeWorktree } from '../../state/worktrees/worktrees'
import { IconButton } from '../../ui/Button'

interface MessageActionsProps {
  id: string
  session: SessionRef
  canRewind: boolean
}

export function MessageActions({ id, session, canRewind }: MessageActionsProps): ReactNode {
  const { t } = useTranslation()
  const canMakeWorktree = useCanMakeWorktree(session.root)
  const isPinned = useConversation(({ transcript }) => transcript.pinned.includes(id))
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
      <IconButton
        className={isPinned ? 'message-pinned' : 'message-fork'}
        icon={Pin}
        label={t(isPinned ? 'context.unpin' : 'context.pin')}
        onClick={() => pinMessage(session, id, !isPinned)}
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
