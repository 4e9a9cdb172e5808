import './rewind.css'
import { type ReactNode, useState } from 'react'
import { useTranslation } from 'react-i18next'
import type { RestoreTarget } from '#contract/restores'
import { isWorking, useConversation } from '../../state/session/conversation'
import { useQuery } from '../../state/core/query'
import { useRestoring } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { stopTurn } from '../../state/session/turns'
import { closeOverlay, focusComposer } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Loaded } from '../../ui/Loaded'
import { Modal } from '../../ui/Modal'
import { MessagePicker } from './MessagePicker'
import { RestoreForm } from './RestoreForm'

/** A preview taken while the agent works would miss what it changes next. */
function StopFirst({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  return (
    <>
      <p className="muted">{t('rewind.stillWorking')}</p>
      <div className="actions actions-end">
        <Button onClick={closeOverlay}>{t('common.cancel')}</Button>
        <Button variant="primary" autoFocus onClick={() => stopTurn(session)}>
          {t('rewind.stopFirst')}
        </Button>
      </div>
    </>
  )
}

interface PreviewProps {
  session: SessionRef
  target: RestoreTarget
  onBack: (() => void) | undefined
}

function Preview({ session, target, onBack }: PreviewProps): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('restore.preview', { ...session, target })
  return (
    <Loaded reply={reply}>
      {(preview) =>
        preview ? (
          <RestoreForm session={session} preview={preview} onBack={onBack} />
        ) : (
          <p className="muted">{t('rewind.nothing')}</p>
        )
      }
    </Loaded>
  )
}

interface RewindDialogProps {
  session: SessionRef
  /** Without one, the user first picks a message. */
  target: RestoreTarget | undefined
}

export function RewindDialog({ session, target: given }: RewindDialogProps): ReactNode {
  const { t } = useTranslation()
  const [target, setTarget] = useState(given)
  // Closing would look like cancelling, and a restore that has begun runs to its end.
  const restoring = useRestoring()
  const working = useConversation(isWorking)

  return (
    <Modal
      title={t(`rewind.title.${target?.kind ?? 'message'}`)}
      onClose={() => restoring || closeOverlay()}
      onFocusLost={focusComposer}
    >
      <div className="rewind">
        {!target && <MessagePicker onPick={(message) => setTarget({ kind: 'message', message })} />}
        {target && working && <StopFirst session={session} />}
        {target && !working && (
          <Preview
            session={session}
            target={target}
            onBack={given ? undefined : () => setTarget(undefined)}
          />
        )}
      </div>
    </Modal>
  )
}
