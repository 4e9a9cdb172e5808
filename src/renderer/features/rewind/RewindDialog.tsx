import './rewind.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { RestoreTarget } from '#contract/restores'
import { useQuery } from '../../state/query'
import type { SessionRef } from '../../state/sessions'
import { closeOverlay, focusComposer } from '../../state/view'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { MessagePicker } from './MessagePicker'
import { RestoreForm } from './RestoreForm'

interface RewindDialogProps {
  session: SessionRef
  /** Without one, the user first picks a message. */
  target: RestoreTarget | undefined
}

export function RewindDialog({ session, target: given }: RewindDialogProps): ReactNode {
  const { t } = useTranslation()
  const [target, setTarget] = useState(given)
  const reply = useQuery('restore.preview', target ? { ...session, target } : null)

  return (
    <Modal
      title={t(`rewind.title.${target?.kind ?? 'message'}`)}
      onClose={closeOverlay}
      onFocusLost={focusComposer}
    >
      <div className="rewind">
        {target ? (
          <Loaded reply={reply}>
            {(preview) =>
              preview ? (
                <RestoreForm
                  session={session}
                  preview={preview}
                  onBack={given ? undefined : () => setTarget(undefined)}
                />
              ) : (
                <p className="muted">{t('rewind.nothing')}</p>
              )
            }
          </Loaded>
        ) : (
          <MessagePicker onPick={(message) => setTarget({ kind: 'message', message })} />
        )}
      </div>
    </Modal>
  )
}
