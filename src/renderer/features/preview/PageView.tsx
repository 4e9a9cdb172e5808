import { type MouseEvent, type ReactNode, useEffect, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { fenced } from '#contract/fenced'
import type { Box, PanelState } from '#contract/preview'
import { onEvent, request } from '../../state/core/bridge'
import { usePreviewSize } from '../../state/core/panel'
import { perform } from '../../state/core/refusals'
import { focusComposer } from '../../state/core/view'
import { attach } from '../../state/session/attachments'
import { appendBlock } from '../../state/session/drafts'
import type { SessionRef } from '../../state/session/sessions'
import { act } from './actions'
import { chooseViewport, findFittingZoom, usePlacement, useRoom } from './placement'

interface PageViewProps {
  session: SessionRef
  page: PanelState
  isShown: boolean
  isPicking: boolean
  onZoom: (zoom: number) => void
  onPicked: () => void
}

/** Adds the element at a point to the session's message. */
async function pickElement(session: SessionRef, point: { x: number; y: number }): Promise<void> {
  const reply = await perform('preview.pick', { ...session, ...point })
  if (!reply.ok || !reply.value) return
  const { url, selector, markup, image } = reply.value
  appendBlock(session.sessionId, fenced('element', `${selector} on ${url}\n${markup}`))
  attach(session.sessionId, [image])
  focusComposer()
}

/** The place of the page's view. While the view is covered, or an element is being picked, pictures stand in for it. */
export function PageView({ session, page, isShown, isPicking, onZoom, onPicked }: PageViewProps): ReactNode {
  const { t } = useTranslation()
  const frame = useRef<HTMLDivElement>(null)
  const place = useRef<HTMLDivElement>(null)
  const picture = useRef<HTMLImageElement>(null)
  const isMoving = useRef(false)
  const [hovered, setHovered] = useState<{ selector: string; box: Box } | null>(null)
  const size = usePreviewSize(session.sessionId)
  const room = useRoom(frame)
  const chosen = chooseViewport(size, room)
  const fills = size.device === 'fit' && !page.isResized
  const viewport = page.isResized ? page.viewport : chosen
  const zoom = size.zoom ?? (fills ? 1 : findFittingZoom(viewport, room))
  const isCovered = isPicking || page.dialog !== null
  usePlacement(session, place, room.width > 0 ? { viewport: chosen, zoom, isCovered } : null)
  useEffect(() => onZoom(zoom), [onZoom, zoom])
  useEffect(
    () =>
      onEvent((event) => {
        // Pictures bypass React, as streamed text bypasses the list.
        if (event.type === 'preview-picture' && event.sessionId === session.sessionId)
          picture.current?.setAttribute('src', `data:image/jpeg;base64,${event.picture}`)
      }),
    [session],
  )

  function toPagePoint({ clientX, clientY, currentTarget }: MouseEvent): { x: number; y: number } {
    const { left, top } = currentTarget.getBoundingClientRect()
    return { x: (clientX - left) / zoom, y: (clientY - top) / zoom }
  }

  async function onMove(event: MouseEvent): Promise<void> {
    if (isMoving.current || !isPicking) return
    isMoving.current = true
    const reply = await request('preview.elementAt', { ...session, ...toPagePoint(event) })
    setHovered(reply.ok ? reply.value : null)
    isMoving.current = false
  }

  const outline = isPicking && hovered?.box
  return (
    <div ref={frame} className="preview-frame" data-shown={isShown}>
      <div className="preview-stage" hidden={!isShown} data-fills={fills}>
        <div
          ref={place}
          className="preview-page"
          data-picking={isPicking}
          style={{ width: viewport.width * zoom, height: viewport.height * zoom }}
          onMouseMove={(event) => void onMove(event)}
          onMouseLeave={() => setHovered(null)}
          onMouseUp={(event) => isPicking && void pickElement(session, toPagePoint(event)).then(onPicked)}
          onWheel={(event) => {
            const { deltaX, deltaY } = event
            if (isPicking) act(session, { type: 'scroll', ...toPagePoint(event), deltaX, deltaY })
          }}
        >
          <img key={page.tab} ref={picture} alt={t('preview.page')} draggable={false} />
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
          {!isCovered && (
            <button
              type="button"
              className="preview-enter"
              aria-label={t('preview.enter')}
              onClick={() => act(session, { type: 'focus' })}
            />
          )}
        </div>
      </div>
    </div>
  )
}
