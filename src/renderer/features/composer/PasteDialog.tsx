import './paste-dialog.css'
import { type ReactNode, useMemo } from 'react'
import { useTranslation } from 'react-i18next'
import { Virtualizer } from 'virtua'
import { MAX_MESSAGE_CHARACTERS } from '#contract/messages'
import type { Paste } from '#contract/pastes'
import { useQuery } from '../../state/core/query'
import { closeOverlay, focusComposer } from '../../state/core/view'
import { putPasteBack, removePaste } from '../../state/session/attachments-pastes'
import { Button } from '../../ui/Button'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { CopyButton } from './CopyButton'

/** Only the pieces in view are drawn, since a paste may have millions of characters. */
const PIECE = /(?:[^\n]{0,2000}\n){1,50}|[^\n]{1,2000}/gu

function Text({ text }: { text: string }): ReactNode {
  const { t } = useTranslation()
  const pieces = useMemo(() => text.match(PIECE) ?? [], [text])
  return (
    <div className="paste-text" role="group" aria-label={t('paste.title')} tabIndex={0}>
      <Virtualizer data={pieces}>{(piece, index) => <pre key={index}>{piece}</pre>}</Virtualizer>
    </div>
  )
}

/** With `draftOf`, the paste is in that session's message box and has not been sent. */
export function PasteDialog({ paste, draftOf }: { paste: Paste; draftOf?: string }): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('paste.read', { blob: paste.blob })
  const text = reply?.ok ? reply.value : null
  function close(): void {
    closeOverlay()
    focusComposer()
  }
  return (
    <Modal title={t('paste.title')} onClose={closeOverlay}>
      <div className="paste-dialog">
        <p className="muted">
          {t('paste.lines', { count: paste.lines })} · {t('paste.meaning')}
        </p>
        <Loaded reply={reply}>
          {(stored) => (stored === null ? <p>{t('paste.gone')}</p> : <Text text={stored} />)}
        </Loaded>
        <div className="actions actions-end">
          {text !== null && <CopyButton label={t('paste.copy')} text={text} />}
          {draftOf && text !== null && text.length <= MAX_MESSAGE_CHARACTERS && (
            <Button
              onClick={() => {
                putPasteBack(draftOf, paste, text)
                close()
              }}
            >
              {t('paste.putBack')}
            </Button>
          )}
          {draftOf && (
            <Button
              onClick={() => {
                removePaste(draftOf, paste)
                close()
              }}
            >
              {t('queue.remove')}
            </Button>
          )}
        </div>
      </div>
    </Modal>
  )
}
