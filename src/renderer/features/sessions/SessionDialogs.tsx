import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { SessionSummary } from '#contract/events'
import {
  deleteSession,
  MAX_TITLE_CHARACTERS,
  toSessionRef,
  renameSession,
} from '../../state/session/sessions'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Form } from '../../ui/Form'
import { Confirmation, Modal } from '../../ui/Modal'

export function RenameDialog({ summary }: { summary: SessionSummary }): ReactNode {
  const { t } = useTranslation()
  const [title, setTitle] = useState(summary.title)
  return (
    <Modal title={t('sessions.renameTitle')} onClose={closeOverlay}>
      <Form
        className="form"
        onSubmit={() => {
          renameSession(toSessionRef(summary), title)
          closeOverlay()
        }}
      >
        <input
          className="input"
          aria-label={t('sessions.titleField')}
          maxLength={MAX_TITLE_CHARACTERS}
          value={title}
          onChange={(event) => setTitle(event.target.value)}
        />
        <div className="actions actions-end">
          <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
          <Button type="submit" variant="primary" disabled={!title.trim()}>
            {t('sessions.rename')}
          </Button>
        </div>
      </Form>
    </Modal>
  )
}

export function DeleteDialog({ summary }: { summary: SessionSummary }): ReactNode {
  const { t } = useTranslation()
  return (
    <Confirmation
      title={t('sessions.deleteTitle')}
      action={t('sessions.delete')}
      onConfirm={() => deleteSession(toSessionRef(summary))}
      onClose={closeOverlay}
    >
      <div>
        <p className="truncate">
          <strong>{summary.title || t('sessions.untitled')}</strong>
        </p>
        <p className="muted">{t('sessions.deleteBody')}</p>
      </div>
    </Confirmation>
  )
}
