import { MODEL_ALIASES } from '#contract/model-options'
import { waitFor } from '../../system/waiting'
import type { ModelProfiles } from './profiles'

const CLAUDE_ID = /\bclaude-/i

/** Anthropic lists only the dated form of an id. */
function stripDate(id: string): string {
  return id.replace(/-(\d{8}|latest|0)$/, '')
}

/**
 * Agents and skills that were written for Claude Code name its models. Where the provider lacks one, its
 * family's alias is used if that is set. `undefined` means the session's own model, `chosen`.
 */
export async function findServedModel(
  named: string | undefined,
  chosen: string | null,
  models: ModelProfiles,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!named || named === 'inherit') return undefined
  if (!CLAUDE_ID.test(named)) return named
  const own = await models.resolve(chosen)
  if (named === own) return named

  const listing = models.list()
  if ((await waitFor(listing, null, signal)) !== 'done') return undefined
  const list = await listing
  const ids = list.ok ? list.models : []
  // Without a list, a provider that serves one Claude model is taken to serve them all.
  if (ids.includes(named) || (ids.length === 0 && CLAUDE_ID.test(own))) return named
  const options = await models.optionsAt((await models.endpoint()).baseUrl)
  return (
    ids.findLast((id) => stripDate(id) === stripDate(named)) ??
    MODEL_ALIASES.find((alias) => options[alias] && named.toLowerCase().includes(alias))
  )
}
