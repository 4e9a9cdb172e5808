import type { Entry } from '#contract/entries'
import { Refusal } from '#contract/problems'

/**
 * What a fork copies. From a message of the user's, that is all before it, so that it can be asked anew.
 * From a reply, it is all up to that reply and the results of its calls.
 */
export function forkedPath(path: readonly Entry[], messageId: string | undefined): readonly Entry[] {
  if (messageId === undefined) return path
  const isMessage = (entry: Entry): boolean => entry.type === 'user' || entry.type === 'assistant'
  const position = path.findIndex((entry) => entry.id === messageId && isMessage(entry))
  if (position === -1) throw new Refusal('bad-request', `no message ${messageId}`)
  if (path[position]?.type === 'user') return path.slice(0, position)

  const next = path.findIndex((entry, at) => at > position && isMessage(entry))
  return next === -1 ? path : path.slice(0, next)
}
