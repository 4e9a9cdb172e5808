import { CONTEXT_CATEGORIES, type ContextCategory, type ContextView } from '#contract/context'
import type { Entry, EntryOf } from '#contract/entries'
import { TurnError } from '#contract/errors'
import { joinText } from '#contract/messages'
import { tokensIn, tokensInParts } from '../tokens'
import type { Measure } from './budget'
import {
  carriedMessages,
  currentSummary,
  isOutput,
  isState,
  keptEntries,
  pinnedMessages,
  summaryParts,
} from './kept'
import { largestFirst, splitIntoSteps, tokensInEntry, totalTokens } from './plan'

const QUOTED_CHARACTERS = 60
const LISTED_RESULTS = 8

function categorize(entry: Entry): ContextCategory {
  if (entry.type === 'result') return 'results'
  if (entry.type !== 'context') return 'messages'
  if (isOutput(entry)) return 'results'
  if (entry.topic === 'skill' || entry.topic === 'used-skills') return 'skills'
  return CONTEXT_CATEGORIES.find((name) => name === entry.topic) ?? (isState(entry) ? 'system' : 'messages')
}

/** What fills the context, with each estimate scaled so that they add up to the measured size. */
export function listContents(
  path: readonly Entry[],
  { request, used }: Measure,
): Pick<ContextView, 'categories' | 'results' | 'summary'> {
  const pieces: { name: ContextCategory; tokens: number }[] = [
    { name: 'system', tokens: tokensIn(request.system) },
    { name: 'tools', tokens: tokensIn(JSON.stringify(request.tools)) },
    { name: 'summary', tokens: tokensInParts(summaryParts(path)) },
    ...keptEntries(path).map((entry) => ({ name: categorize(entry), tokens: tokensInEntry(entry) })),
  ]
  const scaled = (tokens: number): number => Math.round((tokens * used) / totalTokens(pieces))
  const summary = currentSummary(path)
  return {
    categories: CONTEXT_CATEGORIES.map((name) => ({
      name,
      tokens: scaled(totalTokens(pieces.filter((piece) => piece.name === name))),
    })).filter(({ tokens }) => tokens > 0),
    results: largestFirst(splitIntoSteps(path).flatMap(({ items }) => items))
      .slice(0, LISTED_RESULTS)
      .map((item) => ({ ...item, tokens: scaled(item.tokens) })),
    summary: summary ? { id: summary.id, text: summary.text } : null,
  }
}

function quoted(text: string): string {
  const line = text.trim().replace(/\s+/g, ' ')
  return `"${line.slice(0, QUOTED_CHARACTERS).toWellFormed()}${line.length > QUOTED_CHARACTERS ? '…' : ''}"`
}

interface LargeItem {
  name: string
  advice: string
  tokens: number
}

/** The largest single thing in the context, and what the user can do about it. */
function largestItem(path: readonly Entry[], { request, scale }: Measure): LargeItem {
  const pinned = pinnedMessages(path)
  const message = (entry: Entry, tokens: number): LargeItem => {
    const text = entry.type === 'assistant' ? entry.text : 'parts' in entry ? joinText(entry.parts) : ''
    return pinned.has(entry.id)
      ? { name: `the pinned message ${quoted(text)}`, advice: 'Unpin it', tokens }
      : { name: `the message ${quoted(text)}`, advice: 'Rewind to before it', tokens }
  }
  const base: LargeItem = {
    name: 'the system prompt with the tools',
    advice: 'Load the model with a larger context',
    tokens: tokensIn(request.system + JSON.stringify(request.tools)),
  }
  const steps = splitIntoSteps(path)
  const changeable = [
    ...carriedMessages(path).map(({ entry, parts }) => message(entry, tokensInParts(parts))),
    ...keptEntries(path).flatMap((entry) =>
      entry.type === 'context' && isState(entry)
        ? {
            name: `the ${entry.topic} text`,
            advice: 'Shorten it (see /memory)',
            tokens: tokensInEntry(entry),
          }
        : [],
    ),
    ...steps.flatMap(({ opener, tokens, items }): LargeItem[] => {
      const [top] = largestFirst(items)
      const own = message(opener, tokens - totalTokens(items))
      if (!top) return [own]
      const others = items.length > 1 ? ` and ${items.length - 1} more in the same step` : ''
      const name = `the output of ${top.tool} ${quoted(top.subject)}${others}`
      return [own, { name, advice: 'Ask for it in smaller parts', tokens: totalTokens(items) }]
    }),
  ]
  // The prompt and tools are named only when all the rest is small beside them.
  const [largest = base] = largestFirst(changeable).filter(({ tokens }) => tokens > base.tokens / 4)
  return { ...largest, tokens: Math.round(largest.tokens * scale) }
}

export function contextTooLarge(
  cause: string,
  path: readonly Entry[],
  now: Measure,
  window: number,
): TurnError {
  const { name, tokens, advice } = largestItem(path, now)
  const detail = `${cause} The largest item is ${name}: about ${tokens} tokens, in a window of ${window}. ${advice}.`
  return new TurnError({ kind: 'overflow', detail })
}

export function messageTooLarge(
  { parts }: EntryOf<'user'>,
  tokens: number,
  window: number,
  room: number,
): TurnError {
  const detail =
    `The message ${quoted(joinText(parts))} has about ${Math.round(tokens)} ` +
    `tokens, and the window of ${window} has room for ${room}. It was left out, and the session can go on. ` +
    'Send it in parts, or save it in a file and name the file.'
  return new TurnError({ kind: 'overflow', detail })
}
