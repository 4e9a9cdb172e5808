import { useEffect, useState } from 'react'
import { fenced } from '#contract/fenced'
import type { PageState } from '#contract/preview'
import { attach } from '../session/attachments'
import { onEvent, request } from './bridge'
import { appendBlock } from '../session/drafts'
import { perform } from './refusals'
import type { SessionRef } from '../session/sessions'
import { focusComposer } from './view'

/** Shows the session's page for as long as the caller is mounted. `onFrame` must stay the same. */
export function usePage(session: SessionRef, onFrame: (frame: string) => void): PageState | null {
  const [state, setState] = useState<PageState | null>(null)
  useEffect(() => {
    const stop = onEvent((event) => {
      if (event.type === 'preview-state' && event.sessionId === session.sessionId) setState(event.state)
      if (event.type === 'preview-frame' && event.sessionId === session.sessionId) onFrame(event.frame)
    })
    void perform('preview.show', session).then((reply) => reply.ok && setState(reply.value))
    return () => {
      stop()
      void request('preview.hide', session)
    }
  }, [session, onFrame])
  return state
}

/** Chromium's names for the two commonest are not those of CSS. */
export function usePageCursor(): string {
  const [cursor, setCursor] = useState('pointer')
  useEffect(() => onEvent((event) => event.type === 'preview-cursor' && setCursor(event.cursor)), [])
  return cursor === 'pointer' ? 'default' : cursor === 'hand' ? 'pointer' : cursor
}

/** Adds the element at a point to the session's message. */
export async function pickElement(session: SessionRef, x: number, y: number): Promise<void> {
  const reply = await perform('preview.pick', { ...session, x, y })
  if (!reply.ok || !reply.value) return
  const { url, selector, markup, image } = reply.value
  appendBlock(session.sessionId, fenced('element', `${selector} on ${url}\n${markup}`))
  attach(session.sessionId, [image])
  focusComposer()
}
