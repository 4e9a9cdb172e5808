import './composer.css'
import { ArrowUp, Square } from 'lucide-react'
import { type ReactNode, useEffect, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { parseEffort } from '#contract/model-options'
import { useApp } from '../../state/core/app-state'
import { attachLaunchImages, useAttachments } from '../../state/session/attachments'
import { compact } from '../../state/session/context'
import { isWorking, useConversation } from '../../state/session/conversation'
import { draftOf, prependDraft, setDraft, useHasDraft } from '../../state/session/drafts'
import { setSessionEffort } from '../../state/core/models'
import { showPanelTab } from '../../state/core/panel'
import { addSessionFolder } from '../../state/core/permissions'
import { openRewind, redo } from '../../state/session/rewind'
import {
  exportSession,
  forkSession,
  newSession,
  renameSession,
  type SessionRef,
} from '../../state/session/sessions'
import { parseSlashCall, type SlashCall } from '../../state/session/slash-commands'
import { planTask, sendDraft, setSessionModel, stopTurn } from '../../state/session/turns'
import { focusComposer, openOverlay } from '../../state/core/view'
import { startTask } from '../../state/worktrees/worktree-start'
import { Button } from '../../ui/Button'
import { AttachButton, Attachments } from './Attachments'
import { ContextMeter } from './ContextMeter'
import { useEscape } from './escape'
import { MessageBox } from './MessageBox'
import { ModelPicker } from './ModelPicker'
import { ModePicker } from './ModePicker'

export function Composer({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { root, sessionId } = session
  const imageCount = useAttachments(sessionId).length
  const hasText = useHasDraft(sessionId) || imageCount > 0
  const working = useConversation(isWorking)
  const mac = useApp((state) => state.platform === 'mac')
  const [pickingModel, setPickingModel] = useState(false)
  useEscape(session)
  useEffect(() => void attachLaunchImages(sessionId), [sessionId])

  async function addFolder(typed: string): Promise<void> {
    const isAdded = await addSessionFolder(session, typed.replace(/^(["'])(.*)\1$/, '$2'))
    if (!isAdded && typed) prependDraft(sessionId, `/add-dir ${typed}`)
  }

  function runCommand({ name, argument }: SlashCall, when: 'now' | 'queue'): void {
    switch (name) {
      case 'clear':
        return void newSession(root)
      case 'resume':
        return openOverlay({ kind: 'resume' })
      case 'rename':
        return argument ? renameSession(session, argument) : openOverlay({ kind: 'rename', sessionId })
      case 'model':
        return argument ? setSessionModel(session, argument) : setPickingModel(true)
      case 'effort': {
        const effort = parseEffort(argument)
        return effort === undefined ? setPickingModel(true) : setSessionEffort(session, effort)
      }
      case 'plan':
        return void planTask(session, argument, when)
      case 'permissions':
        return openOverlay({ kind: 'permissions' })
      case 'sandbox':
        return openOverlay({ kind: 'permissions', section: 'sandbox' })
      case 'add-dir':
        return void addFolder(argument)
      case 'memory':
        return openOverlay({ kind: 'memory' })
      case 'skills':
      case 'agents':
      case 'mcp':
      case 'hooks':
      case 'plugins':
        return openOverlay({ kind: 'extensions', section: name })
      case 'export':
        return exportSession(session)
      case 'help':
      case 'doctor':
        return openOverlay({ kind: name })
      case 'init':
        setDraft(sessionId, `/init ${argument}`)
        return void sendDraft(session, when)
      case 'compact':
        return void compact(session, argument)
      case 'context':
        return void showPanelTab('context')
      case 'undo':
        return openRewind({ kind: 'turn' })
      case 'redo':
        return void redo(session)
      case 'rewind':
        return openRewind()
      case 'fork':
        return void forkSession(session)
      case 'worktree':
        return void startTask(session, argument)
    }
  }

  function submit(when: 'now' | 'queue'): void {
    const call = parseSlashCall(draftOf(sessionId))
    if (!call) return void sendDraft(session, when)
    setDraft(sessionId, '')
    runCommand(call, when)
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
        <ModelPicker session={session} open={pickingModel} onOpenChange={setPickingModel} />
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
