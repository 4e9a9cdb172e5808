import { CommandError, TurnError, type TurnFailure } from '#contract/errors'
import {
  MIN_CONTEXT_WINDOW,
  type ModelOptions,
  parseWindowSuffix,
  resolveModel,
  stripWindowSuffix,
} from '#contract/model-options'
import { isAlias } from '#contract/model-refs'
import { OPENAI_ADDRESS, parseAddress, parseKey } from './endpoint'

export type Variables = Readonly<Record<string, string | undefined>>

/** What one family of variables says, in the environment or a settings file. A text is empty where they say nothing usable. */
export interface NamedProfile {
  baseUrl: string
  key: string
  model: string
  options: ModelOptions
  /** Why a variable that is set cannot be used. */
  problem?: TurnFailure
}

export interface EnvironmentProfile extends NamedProfile {
  /** It names a model, and an address or a key. */
  isComplete: boolean
  /** `OPENAI_BASE_URL` is set, as opposed to implied by a key. */
  namesAddress: boolean
}

function read(variables: Variables, name: string): string {
  return variables[name]?.trim() ?? ''
}

function readEndpoint(
  variables: Variables,
  addressName: string,
  keyName: string,
  usualAddress: string,
): Pick<NamedProfile, 'baseUrl' | 'key' | 'problem'> {
  const [address, key] = [read(variables, addressName), read(variables, keyName)]
  let baseUrl = ''
  if (!address && !key) return { baseUrl, key }
  try {
    // The key is taken only after its address, so a bad address can never send it elsewhere.
    baseUrl = parseAddress(address || usualAddress)
    return { baseUrl, key: parseKey(key) }
  } catch (error) {
    if (!(error instanceof CommandError)) throw error
    const [kind, name] =
      error.code === 'bad-key' ? (['auth', keyName] as const) : (['no-model', addressName] as const)
    return { baseUrl, key: '', problem: { kind, detail: `${name} cannot be used. ${error.detail}` } }
  }
}

export function readOpenAiVariables(variables: Variables): NamedProfile {
  const endpoint = readEndpoint(variables, 'OPENAI_BASE_URL', 'OPENAI_API_KEY', OPENAI_ADDRESS)
  return { ...endpoint, model: read(variables, 'OPENAI_MODEL'), options: {} }
}

/** As Claude Code reads them. `chosen` is the `model` of its settings. */
export function readAnthropicVariables(variables: Variables, chosen = ''): NamedProfile {
  const keyName = read(variables, 'ANTHROPIC_AUTH_TOKEN') ? 'ANTHROPIC_AUTH_TOKEN' : 'ANTHROPIC_API_KEY'
  const endpoint = readEndpoint(variables, 'ANTHROPIC_BASE_URL', keyName, 'https://api.anthropic.com/v1')
  const haiku = read(variables, 'ANTHROPIC_DEFAULT_HAIKU_MODEL')
  const named = Object.entries({
    haiku,
    sonnet: read(variables, 'ANTHROPIC_DEFAULT_SONNET_MODEL'),
    opus: read(variables, 'ANTHROPIC_DEFAULT_OPUS_MODEL'),
    small: read(variables, 'ANTHROPIC_SMALL_FAST_MODEL') || haiku,
  }).filter(([, id]) => id)
  const options: ModelOptions = {
    protocol: 'messages',
    ...Object.fromEntries(named.map(([role, id]) => [role, stripWindowSuffix(id)])),
  }

  const typed = read(variables, 'ANTHROPIC_MODEL') || chosen.trim()
  const wanted = resolveModel(typed.replace(/^(default|opusplan)?(?=\[|$)/i, 'sonnet'), '', options)
  // An alias that no variable maps stays, and the provider's list tells which model it means.
  const model = isAlias(wanted) ? (options.sonnet ?? (typed && wanted)) : wanted
  for (const name of [typed, ...named.map(([, id]) => id)]) {
    const contextWindow = parseWindowSuffix(name)
    const id = name === typed ? model : stripWindowSuffix(name)
    if (contextWindow) options.overrides = { ...options.overrides, [id]: { contextWindow } }
  }
  return { ...endpoint, model, options }
}

/** The `ANTHROPIC_` variables count where the `OPENAI_` ones name no profile. */
export function readEnvironment(environment: Variables): EnvironmentProfile {
  const hasEndpoint = ({ baseUrl, problem }: NamedProfile): boolean => Boolean(baseUrl || problem)
  const openAi = readOpenAiVariables(environment)
  const isComplete = hasEndpoint(openAi) && openAi.model !== ''
  const anthropic = readAnthropicVariables(environment)
  if (!isComplete && hasEndpoint(anthropic)) {
    const namesModel = read(environment, 'ANTHROPIC_MODEL') !== ''
    if (namesModel || !(hasEndpoint(openAi) || openAi.model))
      return {
        ...anthropic,
        model: namesModel ? anthropic.model : '',
        isComplete: namesModel,
        namesAddress: false,
      }
  }
  return { ...openAi, isComplete, namesAddress: read(environment, 'OPENAI_BASE_URL') !== '' }
}

export function readContextWindow(environment: Variables): number | undefined {
  const text = read(environment, 'COPPICE_CONTEXT_WINDOW')
  if (!text) return undefined
  if (/^\d{1,9}$/.test(text) && Number(text) >= MIN_CONTEXT_WINDOW) return Number(text)
  const detail = `COPPICE_CONTEXT_WINDOW cannot be used. Give a whole number of tokens, at least ${MIN_CONTEXT_WINDOW}, such as 128000.`
  throw new TurnError({ kind: 'no-model', detail })
}
