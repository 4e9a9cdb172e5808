import './find.css'
import { ChevronDown, ChevronUp, X } from 'lucide-react'
import {
  type KeyboardEvent,
  type ReactNode,
  type RefObject,
  useDeferredValue,
  useEffect,
  useEffectEvent,
  useMemo,
  useRef,
  useState,
} from 'react'
import { useTranslation } from 'react-i18next'
import { countMatches, findIn, MAX_QUERY_CHARACTERS, stripMarkdown } from '#contract/finding'
import { useWaitingPlan } from '../../state/session/answers'
import { useConversation } from '../../state/session/conversation'
import { closeFind, useFind } from '../../state/session/find'
import { openFold } from '../../state/core/reading'
import { focusComposer } from '../../state/core/view'
import { request } from '../../state/core/bridge'
import type { SessionRef } from '../../state/session/sessions'
import { IconButton } from '../../ui/Button'
import { clearHighlights, highlight, type Match, reveal } from './highlights'

/** The list measures rows after it has scrolled, so a match keeps moving for a few frames. */
const SETTLING_FRAMES = 20

interface FindBarProps {
  session: SessionRef
  scroller: RefObject<HTMLElement | null>
  /** Mounts a row and stops following the latest. */
  showRow: (id: string) => void
  /** Matches are counted from the top, so the search waits for a long session's earlier rows. */
  isWhole: boolean
}

function useHighlights(
  { scroller, showRow }: FindBarProps,
  query: string,
  match: Match | undefined,
  moves: number,
): void {
  const { id, callId, part, position } = match ?? {}
  const show = useEffectEvent(showRow)
  useEffect(() => {
    const view = scroller.current
    if (!view || id === undefined || !part || position === undefined) return undefined
    if (id !== null) {
      const { kind } = useConversation.getState().transcript.byId[id] ?? {}
      if (kind === 'user' || kind === 'reads') openFold(id)
      if (part === 'body') openFold(callId ?? id)
      show(id)
    }
    let settling = SETTLING_FRAMES
    let isDrawn = false
    let frame = 0
    const paint = (): void => {
      const found = highlight(view, query, { id, callId, part, position })
      // A call's output is fetched after its row has opened.
      if (found instanceof Range && !isDrawn) [isDrawn, settling] = [true, SETTLING_FRAMES]
      if (settling-- <= 0) return
      if (found) reveal(found)
      repaint()
    }
    function repaint(): void {
      cancelAnimationFrame(frame)
      frame = requestAnimationFrame(paint)
    }
    const changes = new MutationObserver(repaint)
    changes.observe(view, { subtree: true, childList: true, characterData: true })
    repaint()
    return () => {
      changes.disconnect()
      cancelAnimationFrame(frame)
      clearHighlights()
    }
  }, [scroller, query, id, callId, part, position, moves])
}

/** The matches of the last query that the engine has answered, since only the engine has the calls' output. */
function useMatches(session: SessionRef, asked: string): { query: string; matches: Match[] } {
  const transcript = useConversation((conversation) => conversation.transcript)
  const plan = useWaitingPlan(session)
  const [{ query, outputs }, setAnswer] = useState({ query: '', outputs: {} })
  const { root, sessionId } = session
  useEffect(() => {
    let isCurrent = true
    void request('history.countInOutputs', { root, sessionId, query: asked }).then(
      (reply) => isCurrent && setAnswer({ query: asked, outputs: reply.ok ? reply.value : {} }),
    )
    return () => void (isCurrent = false)
  }, [root, sessionId, asked, transcript.leaf])

  return useMemo(() => {
    const count = countMatches(stripMarkdown(plan), query)
    const inPlan = { id: null, callId: undefined, part: 'body', count } as const
    const matches = [...findIn(transcript, query, outputs), inPlan].flatMap(({ id, callId, part, count }) =>
      Array.from({ length: count }, (_, position): Match => ({ id, callId, part, position })),
    )
    return { query, matches }
  }, [transcript, plan, query, outputs])
}

function close(): void {
  closeFind()
  focusComposer()
}

export function FindBar(props: FindBarProps): ReactNode {
  const { t } = useTranslation()
  const { query: typed, requests } = useFind()
  const { query, matches } = useMatches(props.session, useDeferredValue(props.isWhole ? typed : ''))
  const field = useRef<HTMLInputElement>(null)
  const [chosen, setChosen] = useState({ query, index: -1, moves: 0 })
  // A search starts at the latest match, and stays there as more arrive.
  if (chosen.query !== query || (chosen.index < 0 && matches.length > 0))
    setChosen({ query, index: matches.length - 1, moves: 0 })
  const index = Math.min(chosen.index, matches.length - 1)
  const move = (step: number): void =>
    setChosen({
      query,
      index: (index + step + matches.length) % matches.length || 0,
      moves: chosen.moves + 1,
    })

  useHighlights(props, query, matches[index], chosen.moves)
  useEffect(() => {
    // After the message box, which takes the focus when a session is shown.
    const frame = requestAnimationFrame(() => {
      field.current?.focus()
      field.current?.select()
    })
    return () => cancelAnimationFrame(frame)
  }, [requests])

  function onKeyDown(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return
    if (event.key === 'Escape') close()
    else if (event.key === 'Enter' && event.target === field.current) move(event.shiftKey ? 1 : -1)
    else return
    // Esc would also stop the agent.
    event.preventDefault()
    event.stopPropagation()
  }

  const isEmpty = matches.length === 0
  return (
    <div className="find-bar" role="search" onKeyDown={onKeyDown}>
      <input
        ref={field}
        aria-label={t('find.title')}
        placeholder={t('find.title')}
        maxLength={MAX_QUERY_CHARACTERS}
        spellCheck={false}
        value={typed}
        onChange={({ target }) => useFind.setState({ query: target.value })}
      />
      <span className="muted figures" role="status">
        {query && (isEmpty ? t('find.none') : t('find.place', { place: index + 1, total: matches.length }))}
      </span>
      <IconButton icon={ChevronUp} label={t('find.earlier')} disabled={isEmpty} onClick={() => move(-1)} />
      <IconButton icon={ChevronDown} label={t('find.later')} disabled={isEmpty} onClick={() => move(1)} />
      <IconButton icon={X} label={t('find.close')} onClick={close} />
    </div>
  )
}
