import './inbox-button.css'
import { Inbox } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { shortcutLabel } from '../../state/core/app-state'
import { toggleInbox, useView } from '../../state/core/view'
import { getGroup, useInbox } from '../../state/session/inbox'

/** Counts the sessions that have stopped working and wait for the user's next step. */
export function InboxButton(): ReactNode {
  const { t } = useTranslation()
  const isOpen = useView((view) => view.isInboxOpen)
  const groups = useInbox()
    .map(getGroup)
    .filter((group) => group !== 'working')
  const count = groups.length
  return (
    <button
      type="button"
      className="inbox-button"
      aria-pressed={isOpen}
      aria-label={t('inbox.title')}
      aria-description={count > 0 ? t('inbox.count', { count }) : undefined}
      title={`${t('inbox.title')} (${shortcutLabel('Shift O')})`}
      onClick={toggleInbox}
    >
      <Inbox size={14} aria-hidden />
      {t('inbox.title')}
      <span className="inbox-count figures" data-needs-you={groups.includes('needs-you')}>
        {count > 0 && count}
      </span>
    </button>
  )
}
