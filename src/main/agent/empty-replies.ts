import type { Reply } from '#contract/messages'
import { TurnError } from '#contract/errors'

const MAX_IN_A_ROW = 4

/** Reasoning alone is no answer. */
export function isEmpty({ text, calls }: Reply): boolean {
  return calls.length === 0 && text.trim() === ''
}

/** What to tell the model after its `count`th empty reply in a row. It throws when asking again has not helped. */
export function adviceOnEmpty(reply: Reply, count: number): string {
  const cause = describeEmpty(reply)
  if (count < MAX_IN_A_ROW)
    return `Your last reply ${cause}, so the user saw no answer and nothing was run. Make your next tool call now, or write your answer.`
  const detail = `${count} replies in a row had no text and no tool call. The last one ${cause}.`
  throw new TurnError({ kind: 'empty', detail })
}

function describeEmpty({ finish, reasoning }: Reply): string {
  if (finish === 'filtered') return 'was stopped by the provider’s content filter'
  if (finish === 'length') return 'reached the output limit during its reasoning'
  return reasoning.trim() ? 'held only reasoning' : 'was empty'
}
