import './session-header.css'
import { Lock } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { useConversation } from '../../state/conversation'
import { useBranches } from '../../state/projects'
import { forkSession, type SessionRef, useSessions } from '../../state/sessions'
import { forkWithDraft } from '../../state/turns'
import { Button } from '../../ui/Button'

export function SessionHeader({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const title = useSessions(({ byId }) => byId[session.sessionId]?.title)
  const branch = useBranches((branches) => branches[session.root])
  // A held session has its Fork button in the banner.
  const canFork = useConversation(
    ({ transcript, state }) => transcript.order.length > 0 && !state.heldElsewhere,
  )
  return (
    <header className="session-header">
      <h1 className="truncate">{title || t('sessions.untitled')}</h1>
      {branch && <code className="truncate muted">{branch}</code>}
      {canFork && (
        <Button title={t('sessions.forkHint')} onClick={() => void forkSession(session)}>
          {t('sessions.fork')}
        </Button>
      )}
    </header>
  )
}

export function HeldBanner({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const held = useConversation(({ state }) => state.heldElsewhere)
  if (!held) return null
  return (
    <div className="held-banner" role="status">
      <Lock className="needs-you" size={15} aria-hidden />
      <p>{t('sessions.held')}</p>
      <Button onClick={() => void forkWithDraft(session)}>{t('sessions.fork')}</Button>
    </div>
  )
}
