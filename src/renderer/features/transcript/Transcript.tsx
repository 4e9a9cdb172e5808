import './transcript.css'
import { ArrowDown } from 'lucide-react'
import { type ReactNode, useLayoutEffect, useMemo, useRef, useState } from 'react'
import { useTranslation } from 'react-i18next'
import { Virtualizer, type VirtualizerHandle } from 'virtua'
import { isWorking, useConversation, useIsAnswered } from '../../state/session/conversation'
import { useFind } from '../../state/session/find'
import { readingPositions } from '../../state/core/reading'
import type { SessionRef } from '../../state/session/sessions'
import { useView } from '../../state/core/view'
import { Button } from '../../ui/Button'
import { Activity } from './Activity'
import { EmptySession } from './EmptySession'
import { FindBar } from './FindBar'
import { Following } from './following'
import { LiveReply } from './Reply'
import { TranscriptRow } from './TranscriptRow'

/**
 * The streaming reply is the last item. The list keeps heights by index, so the finished reply
 * inherits its height and a reader in the middle of it stays in place.
 */
const LIVE_ID = 'live'
const BUFFER_PIXELS = 800
const TYPICAL_ROW_PIXELS = 48

export function Transcript({ session }: { session: SessionRef }): ReactNode {
  const { t } = useTranslation()
  const { sessionId } = session
  const order = useConversation(({ transcript }) => transcript.order)
  const working = useConversation(isWorking)
  const ids = useMemo(() => [...order, LIVE_ID], [order])
  const scroller = useRef<HTMLDivElement>(null)
  const content = useRef<HTMLDivElement>(null)
  const list = useRef<VirtualizerHandle>(null)
  const following = useRef<Following>(null)
  const [atLatest, setAtLatest] = useState(!readingPositions.has(sessionId))
  const isFinding = useFind((find) => find.sessionId === sessionId)
  const isWhole = useIsAnswered(session)
  // The first whole list, which may add earlier rows above the latest.
  const [firstWhole, setFirstWhole] = useState<string[] | null>(null)
  if (isWhole && !firstWhole) setFirstWhole(order)

  function showRow(id: string): void {
    following.current?.leaveUpwards()
    if (!content.current?.querySelector(`[data-row="${CSS.escape(id)}"]`))
      list.current?.scrollToIndex(order.indexOf(id), { align: 'center' })
  }

  function rememberPosition(): void {
    // An index among only the latest rows would later lead to the session's start.
    if (!isWhole || !list.current || !scroller.current) return
    const { scrollTop } = scroller.current
    const index = list.current.findItemIndex(scrollTop)
    readingPositions.set(sessionId, { index, offset: scrollTop - list.current.getItemOffset(index) })
  }

  useLayoutEffect(() => {
    if (!scroller.current || !content.current) return undefined
    const position = readingPositions.get(sessionId)
    if (position) list.current?.scrollToIndex(position.index, { offset: position.offset })

    const follower = new Following(scroller.current, content.current, !position, (active) => {
      if (active) readingPositions.delete(sessionId)
      setAtLatest(active)
    })
    following.current = follower
    const unsubscribe = useView.subscribe((view, before) => {
      if (view.showLatestRequests !== before.showLatestRequests) follower.resume()
    })
    return () => {
      unsubscribe()
      follower.dispose()
    }
  }, [sessionId])

  return (
    <>
      <div ref={scroller} className="transcript" role="log" aria-label={t('transcript.title')} tabIndex={0}>
        <div ref={content} className="column">
          <Virtualizer
            ref={list}
            scrollRef={scroller}
            data={ids}
            shift={order === firstWhole}
            bufferSize={BUFFER_PIXELS}
            itemSize={TYPICAL_ROW_PIXELS}
            onScroll={() => following.current?.active === false && rememberPosition()}
          >
            {(id) =>
              id === LIVE_ID ? (
                <LiveReply key={id} session={session} />
              ) : (
                <TranscriptRow key={id} id={id} session={session} />
              )
            }
          </Virtualizer>
          <div className="transcript-foot">{working && <Activity root={session.root} />}</div>
        </div>
      </div>
      {isFinding && <FindBar scroller={scroller} showRow={showRow} isWhole={isWhole} />}
      {order.length === 0 && !working && <EmptySession />}
      {!atLatest && (
        <Button className="jump-to-latest" icon={ArrowDown} onClick={() => following.current?.resume()}>
          {t('transcript.jump')}
        </Button>
      )}
    </>
  )
}
