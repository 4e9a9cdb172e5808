import './preview.css'
import { Globe, TriangleAlert } from 'lucide-react'
import { type ReactNode, type RefObject, useEffect, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { BLANK_PAGE, type PageState } from '#contract/preview'
import { onEvent, request } from '../../state/core/bridge'
import { useQuery } from '../../state/core/query'
import { perform } from '../../state/core/refusals'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { useNow } from '../../ui/Time'
import { Placeholder } from '../../ui/Placeholder'
import { PageView } from './PageView'
import { Toolbar } from './Toolbar'

const SERVER_POLL_MS = 1500
const FAILURE_TITLES: Partial<Record<string, 'preview.crashed' | 'preview.closed'>> = {
  CRASHED: 'preview.crashed',
  CLOSED: 'preview.closed',
}

/** Shows the session's page for as long as the caller is mounted. */
function usePage(session: SessionRef, picture: RefObject<HTMLImageElement | null>): PageState | null {
  const [state, setState] = useState<PageState | null>(null)
  useEffect(() => {
    const stop = onEvent((event) => {
      if (event.type === 'preview-state' && event.sessionId === session.sessionId) setState(event.state)
      // Frames bypass React, as streamed text bypasses the list.
      if (event.type === 'preview-frame' && event.sessionId === session.sessionId)
        picture.current?.setAttribute('src', `data:image/jpeg;base64,${event.frame}`)
    })
    void perform('preview.show', session).then((reply) => reply.ok && setState(reply.value))
    return () => {
      stop()
      void request('preview.hide', session)
    }
  }, [session, picture])
  return state
}

function ServerButtons({ session, servers }: { session: SessionRef; servers: string[] }): ReactNode {
  const { t } = useTranslation()
  return servers.map((address) => (
    <Button
      key={address}
      variant="primary"
      onClick={() => void perform('preview.open', { ...session, address })}
    >
      {t('preview.openServer', { address: new URL(address).host })}
    </Button>
  ))
}

export function PreviewPanel({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const picture = useRef<HTMLImageElement>(null)
  const page = usePage(session, picture)
  const found = useQuery('preview.servers', session, useNow(SERVER_POLL_MS))
  const servers = found?.ok ? found.value : []
  const [isPicking, setPicking] = useState(false)
  const [fits, setFits] = useState(false)
  const isBlank = !page || page.url === BLANK_PAGE
  const isShown = !isBlank && !page.failure
  const blankTitle = servers.length > 0 ? 'preview.serverTitle' : 'preview.emptyTitle'

  return (
    <div className="preview" onKeyDown={({ key }) => key === 'Escape' && setPicking(false)}>
      {page && (
        <Toolbar
          {...{ session, page, servers, isShown, isPicking, fits }}
          onPicking={setPicking}
          onFits={setFits}
        />
      )}
      {page && isBlank && (
        <Placeholder icon={Globe} title={t(page.isLoading ? 'common.loading' : blankTitle)}>
          {servers.length === 0 && !page.isLoading && <p>{t('preview.empty')}</p>}
          <div className="actions">
            <ServerButtons session={session} servers={servers} />
          </div>
        </Placeholder>
      )}
      {page?.failure && (
        <Placeholder icon={TriangleAlert} title={t(FAILURE_TITLES[page.failure] ?? 'preview.failed')}>
          {page.failure !== 'CLOSED' && (
            <p>{t(page.failure === 'ERR_BLOCKED_BY_CLIENT' ? 'preview.blocked' : 'preview.failedNext')}</p>
          )}
          <code className="muted">{page.failure}</code>
          <div className="actions">
            <Button onClick={() => void perform('preview.go', { ...session, to: 'reload' })}>
              {t('common.retry')}
            </Button>
            <ServerButtons session={session} servers={servers} />
          </div>
        </Placeholder>
      )}
      <PageView
        {...{ session, picture, isPicking, fits }}
        viewport={isShown ? page.viewport : null}
        onPicked={() => setPicking(false)}
      />
    </div>
  )
}
