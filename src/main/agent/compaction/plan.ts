import { parseCall, findSubject } from '#contract/calls'
import type { Entry, EntryOf } from '#contract/entries'
import { joinText } from '#contract/messages'
import { clearedItems } from '../../history/queries'
import { charactersWithin, sum, tokensInMessage, tokensInParts } from '../tokens'
import {
  afterClearing,
  isOutput,
  isState,
  keptEntries,
  latestTodos,
  markOutput,
  pinnedMessages,
} from './kept'

/** Shares of the room that the conversation has. */
const SHARES = { recent: 0.25, latest: 0.6, requests: 0.2, first: 0.5 }
const LEAST_SAVING = 30
const LEAST_REQUEST_TOKENS = 200

/** A call's output with its long arguments, a mentioned file or the user's own command. `tokens` is what clearing it saves. */
export interface Item {
  id: string
  tool: string
  subject: string
  tokens: number
}

/** A message of the user's or a reply, with all that follows up to the next. */
export interface Step {
  opener: EntryOf<'user' | 'assistant'>
  tokens: number
  items: Item[]
}

export function tokensInEntry(entry: Entry): number {
  if (entry.type === 'assistant') return tokensInMessage({ role: 'assistant', reply: entry })
  return 'parts' in entry ? tokensInMessage({ role: 'user', parts: entry.parts }) : 0
}

export function totalTokens(things: readonly { tokens: number }[]): number {
  return sum(things.map(({ tokens }) => tokens))
}

export function largestFirst<Thing extends { tokens: number }>(things: readonly Thing[]): Thing[] {
  return things.toSorted((one, other) => other.tokens - one.tokens)
}

function toItem(entry: Entry, opener: Entry): Item | null {
  const saving = (id: string, ...entries: Entry[]): number =>
    sum(entries.map((one) => tokensInEntry(one) - tokensInEntry(afterClearing(one, new Set([id])))))
  if (entry.type === 'context' && isOutput(entry)) {
    return {
      id: entry.id,
      tool: markOutput(entry),
      subject: entry.value ?? '',
      tokens: saving(entry.id, entry),
    }
  }
  // The user's answers and an approved plan cannot be fetched again.
  if (entry.type !== 'result' || entry.details?.kind === 'answers' || entry.details?.kind === 'plan')
    return null
  const call = opener.type === 'assistant' ? opener.calls.find(({ id }) => id === entry.callId) : undefined
  if (!call) return null
  const subject = findSubject(parseCall(call))
  return { id: call.id, tool: entry.tool, subject, tokens: saving(call.id, entry, opener) }
}

/** The part of the conversation that compaction can shrink, in estimated tokens. */
export function splitIntoSteps(path: readonly Entry[]): Step[] {
  const kept = keptEntries(path)
  const taskList = latestTodos(kept)?.callId
  const steps: Step[] = []
  for (const entry of kept) {
    if (entry.type === 'user' || entry.type === 'assistant')
      steps.push({ opener: entry, tokens: 0, items: [] })
    const step = steps.at(-1)
    if (!step || isState(entry)) continue
    step.tokens += tokensInEntry(entry)
    const item = toItem(entry, step.opener)
    if (item && item.tokens >= LEAST_SAVING && item.id !== taskList) step.items.push(item)
  }
  return steps
}

/** Where the steps begin that the model has yet to answer: its last calls, or the user's new messages. */
export function unansweredStart(steps: readonly Step[]): number {
  const replyAt = steps.findLastIndex(({ opener }) => opener.type === 'assistant')
  return replyAt === steps.length - 1 ? Math.max(0, replyAt) : replyAt + 1
}

/** Where the newest steps begin that fit in their share of the room. */
export function recentStart(steps: readonly Step[], room: number): number {
  let left = room * SHARES.recent
  return steps.findLastIndex(({ tokens }) => (left -= tokens) < 0) + 1
}

/** The fewest items that save `tokens`, or all of them. */
export function itemsSaving(steps: readonly Step[], tokens: number): Item[] {
  let left = tokens
  return largestFirst(steps.flatMap(({ items }) => items)).filter(
    (item) => (left -= item.tokens) + item.tokens > 0,
  )
}

interface CompactionPlan {
  /** Output that the model has worked with. */
  old: Item[]
  /** Output that it has not seen yet, and that is too much to show it. */
  unseen: Item[]
  /** The first step that a summary would leave as it is. It may be past the last. */
  keptFrom: number
}

export function planCompaction(steps: readonly Step[], room: number): CompactionPlan {
  const latestAt = unansweredStart(steps)
  const latest = steps.slice(latestAt)
  const recentAt = Math.min(latestAt, recentStart(steps, room))
  const excess = totalTokens(latest) - room * SHARES.latest
  const unseen = itemsSaving(latest, excess)
  const isLongReply = totalTokens(unseen) < excess && latest[0]?.opener.type === 'assistant'
  return {
    old: steps.slice(0, recentAt).flatMap(({ items }) => items),
    unseen,
    keptFrom: isLongReply ? steps.length : recentAt,
  }
}

/** The user's messages that stay word for word: the first, then the newest as far as they fit. */
export function requestsToKeep(
  path: readonly Entry[],
  end: number,
  room: number,
): EntryOf<'summary'>['requests'] {
  const leftOut = clearedItems(path)
  const pinned = pinnedMessages(path)
  const [first, ...later] = path
    .slice(0, end)
    .flatMap((entry) => (entry.type === 'user' && !leftOut.has(entry.id) ? entry : []))
  const within = ({ id, parts }: EntryOf<'user'>, tokens: number): EntryOf<'summary'>['requests'][number] =>
    tokensInParts(parts) <= tokens ? { id } : { id, characters: charactersWithin(joinText(parts), tokens) }
  if (!first) return []

  const requests = [within(first, Math.max(LEAST_REQUEST_TOKENS, room * SHARES.first))]
  let left = Math.max(LEAST_REQUEST_TOKENS, room * SHARES.requests)
  for (const message of later.toReversed()) {
    const tokens = tokensInParts(message.parts)
    // The newest is the task at hand, so part of it is better than none.
    if (tokens > left && message !== later.at(-1)) continue
    requests.push(within(message, Math.max(left, room * SHARES.first - tokensInParts(first.parts))))
    if (!pinned.has(message.id)) left -= Math.min(tokens, left)
  }
  return requests
}
