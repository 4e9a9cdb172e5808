import { CONTEXT_CATEGORIES, type ContextCategory, type ContextView } from '#contract/context'
import type { Entry } from '#contract/entries'
import { textOf } from '#contract/messages'
import { tokensIn, tokensInParts } from '../tokens'
import type { Measure } from './budget'
import { carriedMessages, currentSummary, isState, keptEntries, pinnedMessages, summaryParts } from './kept'
import { largestFirst, stepsOf, tokensInEntry, tokensOf } from './plan'

const LISTED_RESULTS = 8
const QUOTED_CHARACTERS = 60

function categoryOf(entry: Entry): ContextCategory {
  if (entry.type === 'result') return 'results'
  if (entry.type !== 'context') return 'messages'
  if (entry.topic === 'mention') return 'results'
  if (entry.topic === 'skill' || entry.topic === 'used-skills') return 'skills'
  return CONTEXT_CATEGORIES.find((name) => name === entry.topic) ?? (isState(entry) ? 'system' : 'messages')
}

/** What fills the context, with each estimate scaled so that they add up to the measured size. */
export function contentsOf(
  path: readonly Entry[],
  { request, used }: Measure,
): Pick<ContextView, 'categories' | 'results' | 'summary'> {
  const pieces: { name: ContextCategory; tokens: number }[] = [
    { name: 'system', tokens: tokensIn(request.system) },
    { name: 'tools', tokens: tokensIn(JSON.stringify(request.tools)) },
    { name: 'summary', tokens: tokensInParts(summaryParts(path)) },
    ...keptEntries(path).map((entry) => ({ name: categoryOf(entry), tokens: tokensInEntry(entry) })),
  ]
  const scaled = (tokens: number): number => Math.round((tokens * used) / tokensOf(pieces))
  const summary = currentSummary(path)
  return {
    categories: CONTEXT_CATEGORIES.map((name) => ({
      name,
      tokens: scaled(tokensOf(pieces.filter((piece) => piece.name === name))),
    })).filter(({ tokens }) => tokens > 0),
    results: largestFirst(stepsOf(path).flatMap(({ items }) => items))
      .slice(0, LISTED_RESULTS)
      .map((item) => ({ ...item, tokens: scaled(item.tokens) })),
    summary: summary ? { id: summary.id, text: summary.text } : null,
  }
}

export function quoted(text: string): string {
  const line = text.trim().replace(/\s+/g, ' ')
  return `"${line.slice(0, QUOTED_CHARACTERS).toWellFormed()}${line.length > QUOTED_CHARACTERS ? '…' : ''}"`
}

export interface Culprit {
  name: string
  wayOut: string
  tokens: number
}

/** The largest single thing in the context, and what the user can do about it. */
export function largestItem(path: readonly Entry[], { request, scale }: Measure): Culprit {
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
  const steps = stepsOf(path)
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
      const own = message(opener, tokens - tokensOf(items))
      if (!top) return [own]
      const others = items.length > 1 ? ` and ${items.length - 1} more in the same step` : ''
      const name = `the output of ${top.tool} ${quoted(top.subject)}${others}`
      return [own, { name, wayOut: 'Ask for it in smaller parts', tokens: tokensOf(items) }]
    }),
  ]
  // The prompt and tools are to blame only when all the rest is small beside them.
  const [largest = base] = largestFirst(changeable).filter(({ tokens }) => tokens > base.tokens / 4)
  return { ...largest, tokens: Math.round(largest.tokens * scale) }
}
