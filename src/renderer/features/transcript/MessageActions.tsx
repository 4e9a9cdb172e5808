import { GitFork, Rewind } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { forkFrom, openRewind } from '../../state/rewind'
import type { SessionRef } from '../../state/sessions'
import { IconButton } from '../../ui/Button'

interface MessageActionsProps {
  id: string
  session: SessionRef
  canRewind: boolean
}

export function MessageActions({ id, session, canRewind }: MessageActionsProps): ReactNode {
  const { t } = useTranslation()
  return (
    <div className="message-actions">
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
