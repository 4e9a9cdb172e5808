import { CornerDownRight, Pencil, X } from 'lucide-react'
import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { type Conversation, isWorking, useConversation } from '../../state/conversation'
import type { SessionRef } from '../../state/sessions'
import { editQueued, removeQueued } from '../../state/turns'
import { focusComposer } from '../../state/view'
import { IconButton } from '../../ui/Button'

const MAX_PREVIEW_CHARACTERS = 500

function isStopped(conversation: Conversation): boolean {
  const { order, byId } = conversation.transcript
  const last = byId[order.at(-1) ?? '']
  return !isWorking(conversation) && last?.kind === 'end' && ['stopped', 'interrupted'].includes(last.outcome)
}

export function Queue({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const queue = useConversation(({ state }) => state.queue)
  const wasStopped = useConversation(isStopped)
  const firstId = queue[0]?.id
  // It was meant to follow work that is now called off, so it must not go out by itself later.
  useEffect(() => {
    if (wasStopped && firstId) void editQueued(session, firstId)
  }, [session, wasStopped, firstId])

  if (queue.length === 0) return null
  return (
    <ul aria-label={t('queue.title')}>
      {queue.map(({ id, text, imageCount }) => (
        <li key={id} className="queued">
          <CornerDownRight size={13} aria-hidden />
          <span className="figures">{t('queue.title')}</span>{' '}
          <span className="truncate tray-text">{text.slice(0, MAX_PREVIEW_CHARACTERS)}</span>
          {imageCount > 0 && <span className="muted">{t('images.count', { count: imageCount })}</span>}
          <IconButton
            icon={Pencil}
            label={t('queue.edit')}
            onClick={() => void editQueued(session, id).then(focusComposer)}
          />
          <IconButton
            icon={X}
            label={t('queue.remove')}
            onClick={() => {
              removeQueued(session, id)
              focusComposer()
            }}
          />
        </li>
      ))}
    </ul>
  )
}
