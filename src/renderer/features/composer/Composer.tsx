import './composer.css'
import { ArrowUp, Square } from 'lucide-react'
import { type ReactNode, useEffect } from 'react'
import { useTranslation } from 'react-i18next'
import { useApp } from '../../state/core/app-state'
import { attachLaunchImages, useAttachments } from '../../state/session/attachments'
import { isWorking, useConversation } from '../../state/session/conversation'
import { draftOf, setDraft, useHasDraft } from '../../state/session/drafts'
import type { SessionRef } from '../../state/session/sessions'
import { sendDraft, stopTurn } from '../../state/session/turns'
import { parseWindowCommand, WINDOW_HANDLERS } from '../../state/session/user-commands'
import { focusComposer } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { AttachButton, Attachments } from './Attachments'
import { ContextMeter } from './ContextMeter'
import { useEscape } from './escape'
import { MessageBox } from './MessageBox'
import { ModelPicker } from './ModelPicker'
import { ModePicker } from './ModePicker'

export function Composer({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { sessionId } = session
  const imageCount = useAttachments(sessionId).length
  const hasText = useHasDraft(sessionId) || imageCount > 0
  const working = useConversation(isWorking)
  const mac = useApp((state) => state.platform === 'mac')
  useEscape(session)
  useEffect(() => void attachLaunchImages(sessionId), [sessionId])

  function submit(when: 'now' | 'queue'): void {
    const call = parseWindowCommand(draftOf(sessionId))
    if (!call) return void sendDraft(session, when)
    setDraft(sessionId, '')
    WINDOW_HANDLERS[call.name].run(session, call.argument, when)
  }

  return (
    <div className="composer">
      <Attachments sessionId={sessionId} />
      <MessageBox
        session={session}
        placeholder={t(working ? 'composer.steer' : 'composer.placeholder')}
        onSubmit={submit}
      />
      <div className="composer-bar">
        <ModePicker session={session} />
        <ModelPicker session={session} />
        <kbd className="composer-hint truncate">
          {working && hasText && t('composer.queueHint', { keys: mac ? '⌥ Enter' : 'Alt Enter' })}
        </kbd>
        <AttachButton sessionId={sessionId} />
        <ContextMeter session={session} />
        {(hasText || !working) && (
          <Button
            variant="primary"
            icon={ArrowUp}
            disabled={!hasText}
            onClick={() => {
              focusComposer()
              submit('now')
            }}
          >
            {t('composer.send')}
          </Button>
        )}
        {working && (
          <Button
            className="composer-stop"
            icon={Square}
            hint="Esc"
            onClick={(event) => {
              // Stop appears where Send was, under the second half of a double click.
              if (event.detail > 1) return
              stopTurn(session)
              focusComposer()
            }}
          >
            {t('composer.stop')}
          </Button>
        )}
      </div>
    </div>
  )
}
