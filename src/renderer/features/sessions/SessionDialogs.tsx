import type { ReactNode } from 'react'
import { useTranslation } from 'react-i18next'
import { z } from 'zod'
import type { SessionSummary } from '#contract/events'
import {
  deleteSession,
  MAX_TITLE_CHARACTERS,
  toSessionRef,
  renameSession,
} from '../../state/session/sessions'
import { defineDrafts, useDraft } from '../../state/core/drafts'
import { closeOverlay } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Form } from '../../ui/Form'
import { Confirmation, Modal } from '../../ui/Modal'

/** By session. */
const titles = defineDrafts('title', z.string())

export function RenameDialog({ summary }: { summary: SessionSummary }): ReactNode {
  const { t } = useTranslation()
  const { value: title, set: setTitle, discard } = useDraft(titles, summary.id, summary.title)
  return (
    <Modal title={t('sessions.renameTitle')} onClose={closeOverlay}>
      <Form
        className="form"
        onSubmit={() => {
          void renameSession(toSessionRef(summary), title).then((isSaved) => isSaved && discard())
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
