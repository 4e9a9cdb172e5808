import {
  type KeyboardEvent,
  type MouseEvent,
  type ReactNode,
  type RefObject,
  useEffect,
  useRef,
  useState,
} from 'react'
import { useTranslation } from 'react-i18next'
import { fenced } from '#contract/fenced'
import { type Box, MAX_VIEWPORT_SIDE, type PageInput, type Viewport } from '#contract/preview'
import { onEvent, request } from '../../state/core/bridge'
import { perform } from '../../state/core/refusals'
import { focusComposer } from '../../state/core/view'
import { attach } from '../../state/session/attachments'
import { appendBlock } from '../../state/session/drafts'
import type { SessionRef } from '../../state/session/sessions'

interface PageViewProps {
  session: SessionRef
  picture: RefObject<HTMLImageElement | null>
  /** `null` while there is no page to show. */
  viewport: Viewport | null
  isPicking: boolean
  fits: boolean
  onPicked: () => void
}

function readModifiers({ altKey, ctrlKey, metaKey, shiftKey }: MouseEvent | KeyboardEvent): number {
  return Number(altKey) + 2 * Number(ctrlKey) + 4 * Number(metaKey) + 8 * Number(shiftKey)
}

function useSize(element: RefObject<HTMLElement | null>): { width: number; height: number } {
  const [size, setSize] = useState({ width: 0, height: 0 })
  useEffect(() => {
    const observer = new ResizeObserver(
      ([entry]) =>
        entry &&
        setSize({ width: Math.floor(entry.contentRect.width), height: Math.floor(entry.contentRect.height) }),
    )
    if (element.current) observer.observe(element.current)
    return () => observer.disconnect()
  }, [element])
  return size
}

/** Chromium's names for the two commonest are not those of CSS. */
function usePageCursor(): string {
  const [cursor, setCursor] = useState('pointer')
  useEffect(() => onEvent((event) => event.type === 'preview-cursor' && setCursor(event.cursor)), [])
  return cursor === 'pointer' ? 'default' : cursor === 'hand' ? 'pointer' : cursor
}

/** Adds the element at a point to the session's message. */
async function pickElement(session: SessionRef, x: number, y: number): Promise<void> {
  const reply = await perform('preview.pick', { ...session, x, y })
  if (!reply.ok || !reply.value) return
  const { url, selector, markup, image } = reply.value
  appendBlock(session.sessionId, fenced('element', `${selector} on ${url}\n${markup}`))
  attach(session.sessionId, [image])
  focusComposer()
}

/** Shows the page's frames, and passes the mouse and the keyboard on to it. */
export function PageView(props: PageViewProps): ReactNode {
  const { session, picture, viewport, isPicking, fits, onPicked } = props
  const { t } = useTranslation()
  const stage = useRef<HTMLDivElement>(null)
  const keys = useRef<HTMLTextAreaElement>(null)
  const isMoving = useRef(false)
  const room = useSize(stage)
  const cursor = usePageCursor()
  const [hovered, setHovered] = useState<{ selector: string; box: Box } | null>(null)
  const { width = 1, height = 1 } = viewport ?? {}
  const zoom = Math.min(1, room.width / width, room.height / height)

  useEffect(() => {
    const side = (length: number): number => Math.max(50, Math.min(length, MAX_VIEWPORT_SIDE))
    if (fits && room.width > 0)
      void request('preview.resize', {
        ...session,
        viewport: { width: side(room.width), height: side(room.height), scale: 1 },
      })
  }, [session, fits, room])

  const send = (input: PageInput): Promise<unknown> => request('preview.input', { ...session, input })
  function toPagePoint({ clientX, clientY, currentTarget }: MouseEvent): { x: number; y: number } {
    const { left, top } = currentTarget.getBoundingClientRect()
    return { x: (clientX - left) / zoom, y: (clientY - top) / zoom }
  }

  async function onMove(event: MouseEvent): Promise<void> {
    if (isMoving.current) return
    isMoving.current = true
    if (isPicking) {
      const reply = await request('preview.elementAt', { ...session, ...toPagePoint(event) })
      setHovered(reply.ok ? reply.value : null)
    } else
      await send({
        type: 'mouseMoved',
        ...toPagePoint(event),
        button: event.buttons & 1 ? 'left' : 'none',
        clickCount: 0,
        modifiers: readModifiers(event),
      })
    isMoving.current = false
  }

  function onButton(event: MouseEvent, type: 'mousePressed' | 'mouseReleased'): void {
    event.preventDefault()
    if (event.button !== 0) return
    const { x, y } = toPagePoint(event)
    if (type === 'mousePressed') keys.current?.focus()
    if (!isPicking)
      void send({ type, x, y, button: 'left', clickCount: event.detail, modifiers: readModifiers(event) })
    else if (type === 'mouseReleased') void pickElement(session, x, y).then(onPicked)
  }

  function onKey(event: KeyboardEvent, type: 'keyDown' | 'keyUp'): void {
    const { key, code, keyCode } = event
    if (isPicking || key === 'Dead' || keyCode === 229 || event.nativeEvent.isComposing) return
    event.preventDefault()
    event.stopPropagation()
    void send({ type, key, code, keyCode, modifiers: readModifiers(event) })
  }

  const outline = isPicking && hovered?.box
  return (
    <div ref={stage} className="preview-stage" hidden={!viewport} data-fits={fits}>
      <div
        className="preview-page"
        style={{ width: width * zoom, height: height * zoom, cursor: isPicking ? 'crosshair' : cursor }}
        onMouseMove={(event) => void onMove(event)}
        onMouseLeave={() => setHovered(null)}
        onMouseDown={(event) => onButton(event, 'mousePressed')}
        onMouseUp={(event) => onButton(event, 'mouseReleased')}
        onWheel={(event) =>
          void send({ type: 'mouseWheel', ...toPagePoint(event), deltaX: event.deltaX, deltaY: event.deltaY })
        }
      >
        <img ref={picture} alt={t('preview.page')} draggable={false} />
        {outline && (
          <div
            className="preview-outline"
            style={{
              left: outline.x * zoom,
              top: outline.y * zoom,
              width: outline.width * zoom,
              height: outline.height * zoom,
            }}
          />
        )}
        {outline && <code className="preview-selector truncate">{hovered.selector}</code>}
        {/* An input method needs a real field to write in. */}
        <textarea
          ref={keys}
          className="preview-keys"
          aria-label={t('preview.keys')}
          onKeyDown={(event) => onKey(event, 'keyDown')}
          onKeyUp={(event) => onKey(event, 'keyUp')}
          onCompositionEnd={({ data, currentTarget }) => {
            currentTarget.value = ''
            void send({ type: 'text', text: data })
          }}
        />
      </div>
    </div>
  )
}
