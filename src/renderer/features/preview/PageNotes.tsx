import { Download, type LucideIcon, ShieldAlert, Upload, X } from 'lucide-react'
import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import type { PanelState } from '#contract/preview'
import { openSettings } from '../../state/core/view'
import type { SessionRef } from '../../state/session/sessions'
import { Button, IconButton } from '../../ui/Button'
import { Size } from '../../ui/Size'
import { act, nameSite } from './actions'

interface NoteProps {
  icon: LucideIcon
  text: string
  hint?: string
  onDismiss: () => void
  children: ReactNode
}

function Note({ icon: Icon, text, hint = text, onDismiss, children }: NoteProps): ReactNode {
  const { t } = useTranslation()
  return (
    <li>
      <Icon size={14} aria-hidden />
      <span className="preview-note-text" title={hint}>
        {text}
      </span>
      {children}
      <IconButton icon={X} label={t('common.dismiss')} onClick={onDismiss} />
    </li>
  )
}

/** A line for a waiting file chooser, for each origin that the page could not reach, and for each download. */
export function PageNotes({ session, page }: { session: SessionRef; page: PanelState }): ReactNode {
  const { t } = useTranslation()
  return (
    <ul className="preview-notes" aria-label={t('preview.notes')} aria-live="polite">
      {page.chooser && (
        <Note
          icon={Upload}
          text={t('preview.wantsFile')}
          onDismiss={() => act(session, { type: 'cancel-files' })}
        >
          <Button onClick={() => act(session, { type: 'choose-files' })}>{t('preview.chooseFile')}</Button>
        </Note>
      )}
      {page.blocked.map(({ origin, canAllow }) => (
        <Note
          key={origin}
          icon={ShieldAlert}
          text={t(canAllow ? 'preview.refused' : 'preview.denied', { site: nameSite(origin) })}
          hint={t(canAllow ? 'preview.refusedWhy' : 'preview.blocked')}
          onDismiss={() => act(session, { type: 'dismiss-blocked', origin })}
        >
          {canAllow ? (
            <Button onClick={() => act(session, { type: 'allow', origin })}>{t('preview.allow')}</Button>
          ) : (
            <Button onClick={() => openSettings({ section: 'permissions' })}>{t('preview.rules')}</Button>
          )}
        </Note>
      ))}
      {page.downloads.toReversed().map(({ id, name, status, bytes }) => (
        <Note
          key={id}
          icon={Download}
          text={t(`preview.download.${status}`, { name })}
          onDismiss={() => act(session, { type: 'remove-download', id })}
        >
          {status !== 'failed' && <Size bytes={bytes} />}
          {status === 'done' && (
            <Button onClick={() => act(session, { type: 'save-download', id })}>{t('preview.save')}</Button>
          )}
        </Note>
      ))}
    </ul>
  )
}
