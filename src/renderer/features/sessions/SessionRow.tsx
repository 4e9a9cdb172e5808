import { Download, Ellipsis, Pencil, Trash2 } from 'lucide-react'
import { memo, type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { SessionSummary } from '#contract/events'
import { exportSession, toSessionRef, showSession } from '../../state/session/sessions'
import { openOverlay, useView } from '../../state/core/view'
import { IconButton } from '../../ui/Button'
import { Menu, MenuItem } from '../../ui/Menu'
import { StatusDot, getTone, TONE_CLASSES } from '../../ui/StatusDot'
import { Ago, Elapsed } from '../../ui/Time'

function Status({ summary }: { summary: SessionSummary }): ReactNode {
  const { t } = useTranslation()
  const { state, activity, unread, updatedAt } = summary
  if (state === 'working' && activity) {
    return (
      <>
        <span className="truncate">{t('sessions.running', { command: activity.command })}</span>
        {' · '}
        <Elapsed since={activity.since} />
      </>
    )
  }
  const hasWords = state !== null && state !== 'replied'
  return (
    <>
      {unread && <span className="session-row-unread">{t('inbox.unread')} · </span>}
      {hasWords ? (
        <span className={`truncate ${TONE_CLASSES[getTone(summary)] ?? ''}`}>
          {t(`inbox.state.${state}`)}
        </span>
      ) : (
        <Ago at={updatedAt} />
      )}
    </>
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
