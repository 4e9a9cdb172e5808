import './composer.css'
import { ArrowUp, EyeOff, ImagePlus, ListEnd, Square, X } from 'lucide-react'
import { type ReactNode, useEffect, useRef } from 'react'
import { useTranslation } from 'react-i18next'
import type { ImagePart } from '#contract/messages'
import { splitPastes } from '#contract/pastes'
import { useApp } from '../../state/core/app-state'
import { showPanelTab } from '../../state/core/panel'
import { perform } from '../../state/core/refusals'
import { focusComposer, openOverlay } from '../../state/core/view'
import {
  attachFiles,
  attachLaunchImages,
  setAttachments,
  useAttachments,
  usePendingAttachments,
} from '../../state/session/attachments'
import { removePaste } from '../../state/session/attachments-pastes'
import { useContextView } from '../../state/session/context'
import { isWorking, useConversation } from '../../state/session/conversation'
import { useDraft, useHasDraft } from '../../state/session/drafts'
import { useGoalDraft } from '../../state/session/goals'
import { openRewind } from '../../state/session/rewind'
import type { SessionRef } from '../../state/session/sessions'
import { stopTurn } from '../../state/session/turns'
import { submitDraft, useDueCommand } from '../../state/session/user-commands-submit'
import { useQuery } from '../../state/core/query'
import { Button, IconButton } from '../../ui/Button'
import { formatTokens } from '../../ui/format'
import { PasteChip } from '../../ui/PasteChip'
import { Thumbnail } from '../../ui/Thumbnail'
import { GoalOptions, GoalSwitch } from './GoalOptions'
import { MessageBox } from './MessageBox'
import { useSessionModel } from '../../state/session/model'
import { ModelPicker, ModePicker } from './Pickers'
import { TypedHint } from './TypedHint'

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

/** The long pastes that go with the next message. */
function Pastes({ sessionId }: { sessionId: string }): ReactNode {
  const { t } = useTranslation()
  const { pastes } = splitPastes(useDraft(sessionId))
  if (pastes.length === 0) return null
  return (
    <ul className="attachments pastes" aria-label={t('paste.attached')}>
      {pastes.map((paste) => (
        <li key={paste.blob} className="attached">
          <PasteChip
            lines={paste.lines}
            onOpen={() => openOverlay({ kind: 'paste', paste, draftOf: sessionId })}
          />
          <IconButton
            icon={X}
            label={t('paste.remove')}
            onClick={() => {
              removePaste(sessionId, paste)
              focusComposer()
            }}
          />
        </li>
      ))}
    </ul>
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

/** Whether Stop has something to stop: a turn, or a command of the user's own. */
function canStop(conversation: Parameters<typeof isWorking>[0]): boolean {
  const { state, transcript } = conversation
  const rows = state.shellCommands?.map((id) => transcript.byId[id]) ?? []
  return isWorking(conversation) || rows.some((row) => row?.kind === 'shell' && !row.end)
}

/** Esc closes a side question, or else it stops the turn. A second one soon after opens the rewind dialog. */
function useEscape(session: SessionRef): void {
  useEffect(() => {
    let firstPress = -Infinity
    function onKeyDown(event: KeyboardEvent): void {
      const isSecond = event.timeStamp - firstPress < DOUBLE_PRESS_MS
      firstPress = -Infinity
      // A menu or dialog that closes on Escape marks the key as used.
      if (event.key !== 'Escape' || event.defaultPrevented || event.repeat) return
      if (useConversation.getState().state.sideQuestion) return void perform('sideQuestion.dismiss', session)
      if (isSecond) return openRewind()
      firstPress = event.timeStamp
      if (canStop(useConversation.getState())) stopTurn(session)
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
  const isStoppable = useConversation(canStop)
  const isGoal = useGoalDraft(sessionId).isOn
  const mac = useApp((state) => state.platform === 'mac')
  useEscape(session)
  useDueCommand(session)
  useEffect(() => void attachLaunchImages(sessionId), [sessionId])

  function submit(when: 'now' | 'queue'): void {
    focusComposer()
    void submitDraft(session, when)
  }

  return (
    <div className="composer">
      <Attachments sessionId={sessionId} />
      <Pastes sessionId={sessionId} />
      <MessageBox
        session={session}
        placeholder={t(isGoal ? 'goal.placeholder' : working ? 'composer.steer' : 'composer.placeholder')}
        onSubmit={submit}
      />
      <TypedHint session={session} />
      {isGoal && <GoalOptions session={session} />}
      <div className="composer-bar">
        <ModePicker session={session} />
        <ModelPicker session={session} />
        <GoalSwitch sessionId={sessionId} />
        <div className="composer-actions">
          <AttachButton sessionId={sessionId} />
          <ContextMeter session={session} />
          {working && hasText && (
            <Button
              className="composer-queue"
              icon={ListEnd}
              title={t('queueButton.meaning', { keys: mac ? '⌥ Enter' : 'Alt Enter' })}
              onClick={() => submit('queue')}
            >
              {t('queueButton.label')}
            </Button>
          )}
          {(hasText || !isStoppable) && (
            <Button
              variant="primary"
              icon={ArrowUp}
              title={working ? t('queueButton.steer') : undefined}
              disabled={!hasText}
              onClick={() => submit('now')}
            >
              {t('composer.send')}
            </Button>
          )}
          {isStoppable && (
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
    </div>
  )
}
