import type { Entry, EntryOf } from '#contract/entries'
import { textOf } from '#contract/messages'
import { TurnError } from '#contract/errors'
import { tokensIn, tokensInParts } from '../tokens'
import type { Measure } from './budget'
import { carriedMessages, isState, keptEntries, pinnedMessages } from './kept'
import { largestFirst, splitIntoSteps, tokensInEntry, totalTokens } from './plan'

const QUOTED_CHARACTERS = 60

function quoted(text: string): string {
  const line = text.trim().replace(/\s+/g, ' ')
  return `"${line.slice(0, QUOTED_CHARACTERS).toWellFormed()}${line.length > QUOTED_CHARACTERS ? '…' : ''}"`
}

interface Culprit {
  name: string
  wayOut: string
  tokens: number
}

/** The largest single thing in the context, and what the user can do about it. */
function largestItem(path: readonly Entry[], { request, scale }: Measure): Culprit {
  const pinned = pinnedMessages(path)
  const message = (entry: Entry, tokens: number): Culprit => {
    const text = entry.type === 'assistant' ? entry.text : 'parts' in entry ? textOf(entry.parts) : ''
    return pinned.has(entry.id)
      ? { name: `the pinned message ${quoted(text)}`, wayOut: 'Unpin it', tokens }
      : { name: `the message ${quoted(text)}`, wayOut: 'Rewind to before it', tokens }
  }
  const base: Culprit = {
    name: 'the system prompt with the tools',
    wayOut: 'Load the model with a larger context',
    tokens: tokensIn(request.system + JSON.stringify(request.tools)),
  }
  const steps = splitIntoSteps(path)
  const changeable = [
    ...carriedMessages(path).map(({ entry, parts }) => message(entry, tokensInParts(parts))),
    ...keptEntries(path).flatMap((entry) =>
      entry.type === 'context' && isState(entry)
        ? {
            name: `the ${entry.topic} text`,
            wayOut: 'Shorten it (see /memory)',
            tokens: tokensInEntry(entry),
          }
        : [],
    ),
    ...steps.flatMap(({ opener, tokens, items }): Culprit[] => {
      const [top] = largestFirst(items)
      const own = message(opener, tokens - totalTokens(items))
      if (!top) return [own]
      const others = items.length > 1 ? ` and ${items.length - 1} more in the same step` : ''
      const name = `the output of ${top.tool} ${quoted(top.subject)}${others}`
      return [own, { name, wayOut: 'Ask for it in smaller parts', tokens: totalTokens(items) }]
    }),
  ]
  // The prompt and tools are to blame only when all the rest is small beside them.
  const [largest = base] = largestFirst(changeable).filter(({ tokens }) => tokens > base.tokens / 4)
  return { ...largest, tokens: Math.round(largest.tokens * scale) }
}

export function contextTooLarge(
  cause: string,
  path: readonly Entry[],
  now: Measure,
  window: number,
): TurnError {
  const { name, tokens, wayOut } = largestItem(path, now)
  const detail = `${cause} The largest item is ${name}: about ${tokens} tokens, in a window of ${window}. ${wayOut}.`
  return new TurnError({ kind: 'overflow', detail })
}

export function messageTooLarge(
  { parts }: EntryOf<'user'>,
  tokens: number,
  window: number,
  room: number,
): TurnError {
  const detail =
    `The message ${quoted(textOf(parts))} has about ${Math.round(tokens)} ` +
    `tokens, and the window of ${window} has room for ${room}. It was left out, and the session can go on. ` +
    'Send it in parts, or save it in a file and name the file.'
  return new TurnError({ kind: 'overflow', detail })
}
