import { create } from 'zustand'
import type { SessionEvent, SessionSnapshot, SessionState } from '#contract/events'
import { noLive } from '#contract/live'
import { MAX_MESSAGE_IMAGES } from '#contract/messages'
import { emptyTranscript, type Transcript } from '#contract/transcript'
import { escapeShellCommand } from '#contract/user-commands'
import { type Refused, request } from '../core/bridge'
import { readingPositions } from '../core/reading'
import { showRefusal } from '../core/refusals'
import { getAttachments } from './attachments'
import { getDraft, joinMessages, prependDraft } from './drafts'
import { SessionFeed } from './session-feed'
import type { SessionRef } from './sessions'

/** The ids of returned messages that are already in a message box. The engine may still list them. */
const taken = new Set<string>()

/** Puts returned messages into the message box, before the typed text, and then removes them from the engine. */
function takeReturned(session: SessionRef, { returned, heldElsewhere }: SessionState): void {
  if (heldElsewhere || returned.length === 0) return
  let room = MAX_MESSAGE_IMAGES - getAttachments(session.sessionId).length
  // Messages whose images do not fit wait until the current draft has been sent.
  const messages = returned.filter(
    ({ id, images, isDue }) => !isDue && !taken.has(id) && (room -= images.length) >= 0,
  )
  if (messages.length === 0) return

  const text = joinMessages(...messages.map((message) => message.text))
  // After a crash between the two steps, the box has the text already.
  const hasText = getDraft(session.sessionId).startsWith(`${text}\n\n`)
  prependDraft(
    session.sessionId,
    hasText ? '' : text,
    messages.flatMap(({ images }) => images),
  )
  for (const { id, refusal } of messages) {
    if (refusal) showRefusal(refusal)
    taken.add(id)
    void request('session.unqueue', { ...session, messageId: id })
  }
}

interface Conversation extends SessionSnapshot {
  /** The session that main has answered for, with a snapshot or a problem. */
  answeredFor: string | null
  /** There are rows to show. Until main has answered they are only the latest. */
  loaded: boolean
  problem: Refused | null
}

const blank: Conversation = {
  answeredFor: null,
  loaded: false,
  problem: null,
  seq: 0,
  transcript: emptyTranscript,
  live: noLive,
  state: {
    workingSince: null,
    questions: [],
    queue: [],
    returned: [],
    jobs: [],
    running: {},
    retry: null,
    heldElsewhere: false,
    mode: 'default',
    modes: [],
  },
}

/** The session on screen. Hidden sessions report only their summaries. */
export const useConversation = create<Conversation>(() => blank)

let watched: { sessionId: string; feed: SessionFeed } | null = null

/** Fills the store from a session until the returned function is called. */
export function watchSession(session: SessionRef): () => void {
  const feed = new SessionFeed(
    () => request('session.subscribe', session),
    (update) => {
      if (update.ok) takeReturned(session, update.value.state)
      useConversation.setState({
        ...(update.ok ? { ...update.value, loaded: true, problem: null } : { ...blank, problem: update }),
        answeredFor: session.sessionId,
      })
    },
  )
  watched = { sessionId: session.sessionId, feed }
  void feed.sync()

  return () => {
    feed.close()
    watched = null
    useConversation.setState(blank)
    void request('session.unsubscribe', session)
  }
}

/** Queries that read a session's whole log wait for this, so that the conversation is shown first. */
export function useIsAnswered({ sessionId }: SessionRef): boolean {
  return useConversation(({ answeredFor }) => answeredFor === sessionId)
}

/** Resolves once main has answered for the session, or it has left the screen. */
export function whenAnswered({ sessionId }: SessionRef): Promise<void> {
  return new Promise((resolve) => {
    const look = ({ answeredFor }: Conversation): void => {
      if (watched?.sessionId === sessionId && answeredFor !== sessionId) return
      stop()
      resolve()
    }
    const stop = useConversation.subscribe(look)
    look(useConversation.getState())
  })
}

export function receiveSessionEvent(sessionId: string, seq: number, event: SessionEvent): void {
  if (watched?.sessionId === sessionId) watched.feed.receive(seq, event)
}

/** A reader who had scrolled up goes back to that place, which only the whole conversation has. */
export function receiveLatestRows(sessionId: string, rows: Pick<Transcript, 'order' | 'byId'>): void {
  if (
    watched?.sessionId !== sessionId ||
    useConversation.getState().answeredFor ||
    readingPositions.has(sessionId)
  )
    return
  useConversation.setState({ loaded: true, transcript: { ...emptyTranscript, ...rows } })
}

export function reloadConversation(): void {
  void watched?.feed.sync()
}

export function isWorking(conversation: Conversation): boolean {
  return conversation.state.workingSince !== null
}

/** The user's messages and own commands in this session, oldest first. */
export function sentMessages(): string[] {
  const { order, byId } = useConversation.getState().transcript
  return order.flatMap((id) => {
    const row = byId[id]
    if (row?.kind === 'shell') return `!${row.command}`
    // A message that starts like a command, such as a piped one, must not come back as a command.
    return row?.kind === 'user' ? escapeShellCommand(row.text) : []
  })
}
