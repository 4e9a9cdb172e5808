import { CornerDownRight, Pencil, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/session/conversation'
import type { SessionRef } from '../../state/session/sessions'
import { editQueued, removeQueued } from '../../state/session/turns'
import { focusComposer } from '../../state/core/view'
import { IconButton } from '../../ui/Button'

const MAX_PREVIEW_CHARACTERS = 500

export function Queue({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const queue = useConversation(({ state }) => state.queue)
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
