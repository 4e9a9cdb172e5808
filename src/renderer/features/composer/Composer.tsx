import './composer.css'
import { ArrowUp, EyeOff, ImagePlus, Square, X } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { ImagePart } from '#contract/messages'
import { useApp } from '../../state/core/app-state'
import { showPanelTab } from '../../state/core/panel'
import { focusComposer } from '../../state/core/view'
import {
  attachFiles,
  attachLaunchImages,
  setAttachments,
  useAttachments,
  usePendingAttachments,
} from '../../state/session/attachments'
import { useContextView } from '../../state/session/context'
import { isWorking, useConversation } from '../../state/session/conversation'
import { getDraft, setDraft, useHasDraft } from '../../state/session/drafts'
import { useGoalDraft } from '../../state/session/goals'
import { openRewind } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { sendDraft, stopTurn } from '../../state/session/turns'
import { parseWindowCommand, runTypedCommand } from '../../state/session/user-commands'
import { useQuery } from '../../state/core/query'
import { Button, IconButton } from '../../ui/Button'
import { formatTokens } from '../../ui/format'
import { Thumbnail } from '../../ui/Thumbnail'
import { GoalOptions, GoalSwitch } from './GoalOptions'
import { MessageBox } from './MessageBox'
import { useSessionModel } from '../../state/session/model'
import { ModelPicker, ModePicker } from './Pickers'

function Attached({ image, onRemove }: { image: ImagePart; onRemove: () => void }): ReactNode {
  const { t } = useTranslation()
  return (
    <li className="attached">
      <Thumbnail source={useQuery('image.read', image)} />
      <IconButton icon={X} label={t('images.remove')} onClick={onRemove} />
    </li>
  )
}

function NoVision(): ReactNode {
  const { t } = useTranslation()
  const reply = useQuery('model.describe', { model: useSessionModel().ref })
  if (!reply?.ok || reply.value?.hasVision !== false) return null
  return (
    <p className="attachments-note small-print muted" role="status">
      <EyeOff size={13} aria-hidden /> {t('images.noVision')}
    </p>
  )
}

/** The images that go with the next message. */
function Attachments({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  const images = useAttachments(sessionId)
  const pending = usePendingAttachments(sessionId)
  if (images.length + pending === 0) return null
  function remove(image: ImagePart): void {
    setAttachments(
      sessionId,
      images.filter((other) => other !== image),
    )
    focusComposer()
  }
  return (
    <div className="attachments">
      <ul className="thumbnails" aria-label={t('images.attached')}>
        {images.map((image) => (
          <Attached key={image.blob} image={image} onRemove={() => remove(image)} />
        ))}
        {pending > 0 && <li className="thumbnail">{t('common.loading')}</li>}
      </ul>
      <NoVision />
    </div>
  )
}

function AttachButton({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  const input = useRef<HTMLInputElement>(null)
  return (
    <>
      <IconButton icon={ImagePlus} label={t('images.attach')} onClick={() => input.current?.click()} />
      <input
        ref={input}
        type="file"
        accept="image/png,image/jpeg,image/webp,image/gif"
        multiple
        hidden
        onChange={({ target }) => {
          void attachFiles(sessionId, [...(target.files ?? [])])
          target.value = ''
          focusComposer()
        }}
      />
    </>
  )
}

const DOUBLE_PRESS_MS = 800

/** Esc stops the turn, and a second one soon after opens the rewind dialog. */
function useEscape(session: SessionRef): void {
  useEffect(() => {
    let firstPress = -Infinity
    function onKeyDown(event: KeyboardEvent): void {
      const isSecond = event.timeStamp - firstPress < DOUBLE_PRESS_MS
      firstPress = -Infinity
      // A menu or dialog that closes on Escape marks the key as used.
      if (event.key !== 'Escape' || event.defaultPrevented || event.repeat) return
      if (isSecond) return openRewind()
      firstPress = event.timeStamp
      if (isWorking(useConversation.getState())) stopTurn(session)
    }
    window.addEventListener('keydown', onKeyDown)
    return () => window.removeEventListener('keydown', onKeyDown)
  }, [session])
}

const NEARLY_FULL = 0.9

function ContextMeter({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const view = useContextView(session)
  if (!view?.ok) return null
  const { used, window, compactsAt } = view.value
  const percent = window === null ? null : Math.round((100 * used) / window)
  return (
    <Button
      variant="quiet"
      className="context-meter"
      data-full={used > (compactsAt ?? window ?? Infinity) * NEARLY_FULL}
      onClick={() => showPanelTab('context')}
    >
      {percent !== null && (
        <span
          className="context-meter-dial"
          style={{ background: `conic-gradient(currentcolor ${percent}%, transparent 0)` }}
        />
      )}
      {percent === null
        ? t('context.meterTokens', { tokens: formatTokens(used) })
        : t('context.meter', { percent })}
    </Button>
  )
}

export function Composer({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { sessionId } = session
  const imageCount = useAttachments(sessionId).length
  const hasText = useHasDraft(sessionId) || imageCount > 0
  const working = useConversation(isWorking)
  const isGoal = useGoalDraft(sessionId).isOn
  const mac = useApp((state) => state.platform === 'mac')
  useEscape(session)
  useEffect(() => void attachLaunchImages(sessionId), [sessionId])

  function submit(when: 'now' | 'queue'): void {
    const text = getDraft(sessionId)
    const call = parseWindowCommand(text)
    if (!call) return void sendDraft(session, when)
    setDraft(sessionId, '')
    void runTypedCommand(session, text, call, when)
  }

  return (
    <div className="composer">
      <Attachments sessionId={sessionId} />
      <MessageBox
        session={session}
        placeholder={t(isGoal ? 'goal.placeholder' : working ? 'composer.steer' : 'composer.placeholder')}
        onSubmit={submit}
      />
      {isGoal && <GoalOptions session={session} />}
      <div className="composer-bar">
        <ModePicker session={session} />
        <ModelPicker session={session} />
        <GoalSwitch sessionId={sessionId} />
        <kbd className="composer-hint truncate">
          {working && hasText && !isGoal && t('composer.queueHint', { keys: mac ? '⌥ Enter' : 'Alt Enter' })}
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
