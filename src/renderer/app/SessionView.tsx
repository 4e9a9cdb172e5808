import { TriangleAlert } from 'lucide-react'
import { type ReactNode, useLayoutEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { Composer } from '../features/composer/Composer'
import { Tray } from '../features/composer/Tray'
import { PendingQuestion } from '../features/permissions/PendingQuestion'
import { HeldBanner, SessionHeader } from '../features/sessions/SessionHeader'
import { Transcript } from '../features/transcript/Transcript'
import { reloadConversation, useConversation, watchSession } from '../state/conversation'
import type { SessionRef } from '../state/sessions'
import { Button } from '../ui/Button'
import { Placeholder } from '../ui/Placeholder'
import { RefusalText } from '../ui/RefusalText'

export function SessionView({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const loaded = useConversation((conversation) => conversation.loaded)
  const problem = useConversation((conversation) => conversation.problem)
  // Before paint, so that the session being left never shows under this one's title.
  useLayoutEffect(() => watchSession(session), [session])

  if (problem) {
    return (
      <Placeholder icon={TriangleAlert} title={t('sessions.cannotOpen')}>
        <RefusalText refusal={problem} />
        <div className="actions">
          <Button onClick={reloadConversation}>{t('common.retry')}</Button>
        </div>
      </Placeholder>
    )
  }

  return (
    <main className="session">
      <SessionHeader session={session} />
      <div className="session-log">
        {loaded ? (
          <Transcript session={session} />
        ) : (
          <p className="pane-note appears-late">{t('common.loading')}</p>
        )}
      </div>
      <div className="session-dock">
        <div className="column">
          <HeldBanner session={session} />
          <PendingQuestion session={session} />
          <Tray session={session} />
          <Composer session={session} />
        </div>
      </div>
    </main>
  )
}
