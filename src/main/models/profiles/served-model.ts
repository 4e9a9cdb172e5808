import { MODEL_ALIASES, stripWindowSuffix } from '#contract/model-options'
import {
  chooseModel,
  formatModelRef,
  isAlias,
  type ModelChoice,
  parseModelRef,
  qualifyModel,
} from '#contract/model-refs'
import { waitFor } from '../../system/waiting'
import type { ModelProfiles } from './profiles'

const CLAUDE_ID = /\bclaude-/i

/** Anthropic lists only the dated form of an id. */
function stripDate(id: string): string {
  return id.replace(/-(\d{8}|latest|0)$/, '')
}

/**
 * The model that a skill, a subagent or a hook names. Without a provider it is at the session's. Those written for
 * Claude Code name its models. Where the provider lacks one, its family's alias is used if it is set.
 * `undefined` means the session's own model.
 */
export async function findServedModel(
  named: string | undefined,
  session: ModelChoice,
  models: ModelProfiles,
  signal: AbortSignal,
): Promise<string | undefined> {
  if (!named || named === 'inherit') return undefined
  const { name, provider, model: own } = await models.find(session)
  if (!provider) return undefined
  if (isAlias(named)) return models.name(chooseModel(session, named))
  if (parseModelRef(named).provider !== null || !CLAUDE_ID.test(named))
    return models.name(qualifyModel(name, named))
  const id = stripWindowSuffix(named)

  const listing = id === own ? Promise.resolve([id]) : models.listBeside(session)
  if ((await waitFor(listing, null, signal)) !== 'done') return undefined
  const ids = await listing
  // Without a list, a provider that serves one Claude model is taken to serve them all.
  const served =
    ids.includes(id) || (ids.length === 0 && CLAUDE_ID.test(own))
      ? id
      : (ids.findLast((one) => stripDate(one) === stripDate(id)) ??
        MODEL_ALIASES.find((alias) => provider.options[alias] && id.toLowerCase().includes(alias)))
  return served && models.name(formatModelRef(name, served))
}

/** For a name that the model gave. Only the user may send work to another provider. */
export async function keepAtProvider(
  named: string,
  session: ModelChoice,
  models: ModelProfiles,
): Promise<string> {
  const { provider, model } = parseModelRef(named)
  const { name } = await models.find(session)
  if (provider !== null && (await models.find(named)).name !== name)
    throw new Error(
      `Only an agent's definition can name another provider. Leave out "model", or name one of ${name}.`,
    )
  return model === 'inherit' || isAlias(model) || (CLAUDE_ID.test(model) && !model.includes('::'))
    ? model
    : formatModelRef(name, model)
}
