import { CONTEXT_CATEGORIES, type ContextCategory, type ContextView } from '#contract/context'
import type { Entry } from '#contract/entries'
import { tokensIn, tokensInParts } from '../tokens'
import type { Measure } from './budget'
import { currentSummary, isState, keptEntries, summaryParts } from './kept'
import { largestFirst, splitIntoSteps, tokensInEntry, totalTokens } from './plan'

const LISTED_RESULTS = 8

function categorize(entry: Entry): ContextCategory {
  if (entry.type === 'result') return 'results'
  if (entry.type !== 'context') return 'messages'
  if (entry.topic === 'mention') return 'results'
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
