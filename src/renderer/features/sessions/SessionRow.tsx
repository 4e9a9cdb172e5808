import { Download, Ellipsis, Pencil, Trash2 } from 'lucide-react'
import { memo, type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { SessionSummary } from '#contract/events'
import { exportSession, toSessionRef, showSession } from '../../state/session/sessions'
import { openOverlay, useView } from '../../state/core/view'
import { IconButton } from '../../ui/Button'
import { Menu, MenuItem } from '../../ui/Menu'
import { StatusDot, getTone } from '../../ui/StatusDot'
import { Ago, Elapsed } from '../../ui/Time'

function Status({ summary }: { summary: SessionSummary }): ReactNode {
  const { t } = useTranslation()
  const { status, activity, unread, updatedAt } = summary
  if (status === 'working' && activity) {
    return (
      <>
        <span className="truncate">{t('sessions.running', { command: activity.command })}</span>
        {' · '}
        <Elapsed since={activity.since} />
      </>
    )
  }
  if (status === 'idle') {
    return (
      <>
        {unread && <span className="good">{t('tone.unread')} · </span>}
        <Ago at={updatedAt} />
      </>
    )
  }
  const colour = status === 'working' ? '' : status === 'failed' ? 'bad' : 'needs-you'
  return (
    <span className={`truncate ${colour}`}>
      {unread && `${t('tone.unread')} · `}
      {t(`sessions.status.${status}`)}
    </span>
  )
}

export const SessionRow = memo(function SessionRow({
  summary,
  current,
}: {
  summary: SessionSummary
  current: boolean
}): ReactNode {
  const { t } = useTranslation()
  const [menuOpen, setMenuOpen] = useState(false)
  const title = summary.title || t('sessions.untitled')
  const ask = (kind: 'rename' | 'delete'): void => openOverlay({ kind, sessionId: summary.id })

  return (
    <li className="session-row" data-unread={summary.unread}>
      <a
        href={`#${summary.id}`}
        aria-current={current ? 'page' : undefined}
        draggable={false}
        title={title}
        onClick={(event) => {
          event.preventDefault()
          void showSession(toSessionRef(summary))
        }}
        onAuxClick={(event) => event.preventDefault()}
        onContextMenu={(event) => {
          event.preventDefault()
          setMenuOpen(true)
        }}
        onKeyDown={(event) => {
          if (event.key === 'F2') ask('rename')
          if (event.key === 'Delete') ask('delete')
        }}
      >
        <StatusDot tone={getTone(summary)} />
        <span className="session-row-title truncate">{title}</span>
        <span className="session-row-status">
          <Status summary={summary} />
        </span>
      </a>
      <Menu
        trigger={<IconButton icon={Ellipsis} label={t('sessions.actions')} />}
        open={menuOpen}
        onOpenChange={setMenuOpen}
        className="menu menu-list session-menu"
        // The dialog that an item opened keeps the focus.
        onCloseAutoFocus={(event) => useView.getState().overlay && event.preventDefault()}
      >
        <MenuItem icon={Pencil} label={t('sessions.rename')} run={() => ask('rename')} />
        {summary.title && (
          <MenuItem
            icon={Download}
            label={t('history.export')}
            run={() => exportSession(toSessionRef(summary))}
          />
        )}
        <MenuItem icon={Trash2} label={t('sessions.delete')} run={() => ask('delete')} />
      </Menu>
    </li>
  )
})
