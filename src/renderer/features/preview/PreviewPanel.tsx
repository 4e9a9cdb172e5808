import './preview.css'
import { Globe, TriangleAlert } from 'lucide-react'
import { type ReactNode, useCallback, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { BLANK_PAGE } from '#contract/preview'
import { usePage } from '../../state/core/preview'
import { useQuery } from '../../state/core/query'
import { perform } from '../../state/core/refusals'
import type { SessionRef } from '../../state/session/sessions'
import { Button } from '../../ui/Button'
import { useNow } from '../../ui/Time'
import { Placeholder } from '../../ui/Placeholder'
import { PageView } from './PageView'
import { Toolbar } from './Toolbar'

const SERVER_POLL_MS = 1500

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
  // Frames bypass React, as streamed text bypasses the list.
  const showFrame = useCallback(
    (frame: string) => picture.current?.setAttribute('src', `data:image/jpeg;base64,${frame}`),
    [],
  )
  const page = usePage(session, showFrame)
  const found = useQuery('preview.servers', session, useNow(SERVER_POLL_MS))
  const servers = found?.ok ? found.value : []
  const [isPicking, setPicking] = useState(false)
  const [fits, setFits] = useState(false)
  const isBlank = !page || page.url === BLANK_PAGE
  const isShown = !isBlank && !page.failure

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
        <Placeholder
          icon={Globe}
          title={t(
            page.isLoading
              ? 'common.loading'
              : servers.length > 0
                ? 'preview.serverTitle'
                : 'preview.emptyTitle',
          )}
        >
          {servers.length === 0 && !page.isLoading && <p>{t('preview.empty')}</p>}
          <div className="actions">
            <ServerButtons session={session} servers={servers} />
          </div>
        </Placeholder>
      )}
      {page?.failure && (
        <Placeholder
          icon={TriangleAlert}
          title={t(
            page.failure === 'CRASHED'
              ? 'preview.crashed'
              : page.failure === 'CLOSED'
                ? 'preview.closed'
                : 'preview.failed',
          )}
        >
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
