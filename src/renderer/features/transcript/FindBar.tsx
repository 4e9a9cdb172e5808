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
import { findIn, MAX_QUERY_CHARACTERS, compileQuery } from '#contract/finding'
import { useConversation } from '../../state/session/conversation'
import { closeFind, useFind } from '../../state/session/find'
import { openFold } from '../../state/core/reading'
import { focusComposer } from '../../state/core/view'
import { IconButton } from '../../ui/Button'

/** The list measures rows after it has scrolled, so a match keeps moving for a few frames. */
const SETTLING_FRAMES = 20
const MARGIN_PIXELS = 56

interface FindBarProps {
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
  const { id, position } = match ?? {}
  const show = useEffectEvent(showRow)
  useEffect(() => {
    const view = scroller.current
    if (!view || id === undefined || position === undefined) return undefined
    const { kind } = useConversation.getState().transcript.byId[id] ?? {}
    if (kind === 'user' || kind === 'reads' || kind === 'compaction') openFold(id)
    show(id)
    let settling = SETTLING_FRAMES
    let frame = 0
    const paint = (): void => {
      const place = highlight(view, query, { id, position })
      if (settling-- <= 0) return
      const { top, bottom, height } = view.getBoundingClientRect()
      if (place && (place.top < top + MARGIN_PIXELS || place.top > bottom - MARGIN_PIXELS))
        view.scrollTop += place.top - top - height / 2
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
      CSS.highlights.delete('found')
      CSS.highlights.delete('found-current')
    }
  }, [scroller, query, id, position, moves])
}

function close(): void {
  closeFind()
  focusComposer()
}

export function FindBar(props: FindBarProps): ReactNode {
  const { t } = useTranslation()
  const { query: typed, requests } = useFind()
  const query = useDeferredValue(props.isWhole ? typed : '')
  const transcript = useConversation((conversation) => conversation.transcript)
  const field = useRef<HTMLInputElement>(null)
  const [chosen, setChosen] = useState({ query, index: -1, moves: 0 })
  const matches = useMemo(
    () =>
      findIn(transcript, query).flatMap(({ id, count }) =>
        Array.from({ length: count }, (_, position): Match => ({ id, position })),
      ),
    [transcript, query],
  )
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

interface Match {
  id: string
  /** The match's index within its row. */
  position: number
}

/** A match may run over several nodes, as in highlighted code. */
function rangesIn(row: Element, query: string): Range[] {
  const walker = document.createTreeWalker(row, NodeFilter.SHOW_TEXT)
  const nodes: { node: Node; start: number }[] = []
  let text = ''
  for (let node = walker.nextNode(); node; node = walker.nextNode()) {
    nodes.push({ node, start: text.length })
    text += node.textContent
  }
  return [...text.matchAll(compileQuery(query))].flatMap(({ index, 0: { length } }) => {
    const first = nodes.findLast(({ start }) => start <= index)
    const last = nodes.findLast(({ start }) => start < index + length)
    if (!first || !last) return []
    const range = new Range()
    range.setStart(first.node, index - first.start)
    range.setEnd(last.node, index + length - last.start)
    return [range]
  })
}

/** Marks the matches in the rows that are mounted, without touching them. Gives the current one's place. */
function highlight(scroller: Element, query: string, current: Match): DOMRect | undefined {
  const all = new Highlight()
  const chosen = new Highlight()
  let place: DOMRect | undefined
  for (const row of scroller.querySelectorAll<HTMLElement>('[data-row]')) {
    const ranges = rangesIn(row, query)
    for (const range of ranges) all.add(range)
    if (row.dataset.row !== current.id) continue
    // Markdown's own characters match in the log and not on screen.
    const range = ranges[current.position] ?? ranges.at(-1)
    if (range) chosen.add(range)
    place = (range ?? row).getBoundingClientRect()
  }
  CSS.highlights.set('found', all).set('found-current', chosen)
  return place
}
