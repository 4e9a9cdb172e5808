import './preview.css'
import { Globe, TriangleAlert } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { BLANK_PAGE, type PanelState } from '#contract/preview'
import { onEvent, request } from '../../state/core/bridge'
import { usePanes } from '../../state/core/panes'
import { useQuery } from '../../state/core/query'
import { perform } from '../../state/core/refusals'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { useNow } from '../../ui/Time'
import { Placeholder } from '../../ui/Placeholder'
import { PageDialog } from './PageDialog'
import { PageNotes } from './PageNotes'
import { PageTabs } from './PageTabs'
import { PageView } from './PageView'
import { Toolbar } from './Toolbar'

const SERVER_POLL_MS = 1500
const FAILURE_TITLES: Partial<Record<string, 'preview.crashed' | 'preview.closed'>> = {
  CRASHED: 'preview.crashed',
  CLOSED: 'preview.closed',
}

/** Shows the session's page for as long as the caller is mounted. */
function usePage(session: SessionRef): PanelState | null {
  const [state, setState] = useState<PanelState | null>(null)
  useEffect(() => {
    const stop = onEvent((event) => {
      if (event.type === 'preview-state' && event.sessionId === session.sessionId) setState(event.state)
    })
    void perform('preview.show', session).then((reply) => reply.ok && setState(reply.value))
    usePanes.setState({ showsPreview: true })
    return () => {
      stop()
      usePanes.setState({ showsPreview: false })
      void request('preview.hide', session)
    }
  }, [session])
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
  const page = usePage(session)
  const found = useQuery('preview.servers', session, useNow(SERVER_POLL_MS))
  const servers = found?.ok ? found.value : []
  const [isPicking, setPicking] = useState(false)
  const [zoom, setZoom] = useState(1)
  if (!page) return null
  // A pop-up may write its own document, and so have no address.
  const isBlank = page.url === BLANK_PAGE && page.tabs.length < 2
  const isShown = !isBlank && !page.failure
  const blankTitle = servers.length > 0 ? 'preview.serverTitle' : 'preview.emptyTitle'

  return (
    <div className="preview" onKeyDown={({ key }) => key === 'Escape' && setPicking(false)}>
      <PageTabs {...{ session, page }} />
      <Toolbar {...{ session, page, servers, isShown, isPicking, zoom }} onPicking={setPicking} />
      <PageNotes {...{ session, page }} />
      <div className="preview-body">
        {isBlank && !page.failure && (
          <Placeholder icon={Globe} title={t(page.isLoading ? 'common.loading' : blankTitle)}>
            {servers.length === 0 && !page.isLoading && <p>{t('preview.empty')}</p>}
            <div className="actions">
              <ServerButtons session={session} servers={servers} />
            </div>
          </Placeholder>
        )}
        {page.failure && (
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
          {...{ session, page, isShown, isPicking }}
          onZoom={setZoom}
          onPicked={() => setPicking(false)}
        />
        {page.dialog && (
          <PageDialog
            key={page.dialog.id}
            session={session}
            dialog={page.dialog}
            takesFocus={page.isUsersTurn}
          />
        )}
      </div>
    </div>
  )
}
