import type { Effort } from '#contract/messages'
import { TurnError } from '#contract/errors'
import { isLocalHost } from '../profiles/hosts'

/** A local model can take many minutes to read a long prompt, and a remote one to reason in silence. */
export function usualIdleMs(baseUrl: string, effort: Effort | undefined): number {
  if (isLocalHost(new URL(baseUrl).hostname)) return 30 * 60_000
  return (effort === 'high' ? 15 : 5) * 60_000
}

/** The user's own limit, where there is one. */
export function readIdleMs(environment: NodeJS.ProcessEnv): number | undefined {
  const text = environment.COPPICE_IDLE_SECONDS?.trim()
  if (!text) return undefined
  // A timer cannot wait longer than this, and 0 is how people ask for no limit.
  if (/^\d+$/.test(text)) return Math.min(Number(text) * 1000 || Infinity, 2 ** 31 - 1)
  const detail = 'COPPICE_IDLE_SECONDS cannot be used. Give a whole number of seconds, or 0 for no limit.'
  throw new TurnError({ kind: 'no-model', detail })
}
