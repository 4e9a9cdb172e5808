import { MessageSquareWarning, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { BLANK_PAGE, type PanelState } from '#contract/preview'
import type { SessionRef } from '../../state/session/sessions'
import { IconButton } from '../../ui/Button'
import { act, nameSite } from './actions'

/** Shown only once the page has opened a second tab. */
export function PageTabs({ session, page }: { session: SessionRef; page: PanelState }): ReactNode {
  const { t } = useTranslation()
  if (page.tabs.length < 2) return null
  return (
    <ul className="preview-tabs" aria-label={t('preview.tabs')}>
      {page.tabs.map(({ id, url, title: given, hasDialog }) => {
        const title = (given !== BLANK_PAGE && given) || nameSite(url) || t('preview.newTab')
        return (
          <li key={id}>
            <button
              type="button"
              title={url}
              aria-current={id === page.tab}
              onClick={() => act(session, { type: 'select-tab', id })}
            >
              {hasDialog && <MessageSquareWarning size={13} aria-label={t('preview.waiting')} />}
              <span className="truncate">{title}</span>
            </button>
            <IconButton
              icon={X}
              label={t('preview.closeTab', { title })}
              onClick={() => act(session, { type: 'close-tab', id })}
            />
          </li>
        )
      })}
    </ul>
  )
}
