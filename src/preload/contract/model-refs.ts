import type { Entry } from './entries'
import type { Provider, ProviderList } from './model-commands'
import { MODEL_ALIASES, resolveModel, stripWindowSuffix } from './model-options'
import { presetAt } from './providers'

/** The provider that the `OPENAI_` or `ANTHROPIC_` variables describe. No saved provider has this name. */
export const ENVIRONMENT_PROVIDER = 'env'
/** It holds no colon, so an id such as `ft:gpt-5:team::abc` names no provider. */
export const PROVIDER_NAME = /^[\p{L}\p{N}][\p{L}\p{N}._-]{0,39}$/u

/** `PROVIDER::MODEL`, or a model alone. An empty `model` means the provider's main model. */
export function parseModelRef(ref: string): { provider: string | null; model: string } {
  const [name = '', ...rest] = ref.split('::')
  return rest.length > 0 && PROVIDER_NAME.test(name.trim())
    ? { provider: name.trim(), model: rest.join('::').trim() }
    : { provider: null, model: ref.trim() }
}

export function formatModelRef(provider: string, model: string): string {
  return `${provider}::${model}`
}

/** Gives `ref` this provider, unless it names one itself. */
export function qualifyModel(provider: string, ref: string): string {
  const named = parseModelRef(ref)
  return formatModelRef(named.provider ?? provider, named.model)
}

export function isAlias(name: string): boolean {
  return MODEL_ALIASES.some((alias) => alias === stripWindowSuffix(name).toLowerCase())
}

/** Letter case does not count, and a provider still answers to the names that it had before. */
export function findProvider<Found extends Pick<Provider, 'name' | 'formerNames'>>(
  providers: readonly Found[],
  name: string,
): Found | undefined {
  const isSame = (other: string): boolean => other.toLowerCase() === name.toLowerCase()
  return providers.find((one) => isSame(one.name)) ?? providers.find((one) => one.formerNames.some(isSame))
}

/** A short name for a new provider at this address, which none of `providers` has or had. */
export function suggestProviderName(
  address: string,
  providers: readonly Pick<Provider, 'name' | 'formerNames'>[],
): string {
  const host =
    URL.parse(address.includes('://') ? address.trim() : `http://${address.trim()}`)?.hostname ?? ''
  const label = /^(localhost|127\..*|\[::1])$/.test(host) ? 'local' : host.replace(/^(api|www)\./, '')
  const wanted = presetAt(address)?.id ?? label.replace(/\.[a-z].*$/, '').slice(0, 30)
  const base = PROVIDER_NAME.test(wanted) && wanted !== ENVIRONMENT_PROVIDER ? wanted : 'server'
  for (let count = 1; ; count++) {
    const name = count === 1 ? base : `${base}-${count}`
    if (!findProvider(providers, name)) return name
  }
}

/** What a session's log says about its model. */
export interface ModelChoice {
  /** `null` until the user names a provider or the first reply comes. */
  provider: string | null
  /** Known from the first reply after the provider was chosen. */
  providerId?: string
  /** An id or an alias. Empty for the provider's main model. */
  model: string
  /** Of the latest reply. It finds the provider of a session that names none. */
  host: string | null
}

export const NO_MODEL_CHOICE: ModelChoice = { provider: null, model: '', host: null }

/** A model without a provider is the default provider's, but an alias stays with the session's. */
export function chooseModel(choice: ModelChoice, ref: string): ModelChoice {
  const { provider, model } = parseModelRef(ref)
  return provider === null && isAlias(model) ? { ...choice, model } : { provider, model, host: null }
}

export function advanceModelChoice(choice: ModelChoice, entry: Entry): ModelChoice {
  if (entry.type === 'model') return chooseModel(choice, entry.model)
  if (entry.type !== 'assistant') return choice
  const {
    host,
    sessionProvider: provider = choice.provider,
    sessionProviderId: providerId = choice.providerId,
  } = entry
  return provider === choice.provider && providerId === choice.providerId && host === choice.host
    ? choice
    : { ...choice, provider, providerId, host }
}

export interface ChosenModel {
  /** Absent when it was removed, or none is set up. */
  provider: Provider | undefined
  /** The provider's name. Empty when none is set up. */
  name: string
  /** The id, with an alias resolved. */
  model: string
}

/** The provider and model that a choice stands for now. */
export function resolveChoice(
  choice: ModelChoice,
  { providers, defaultProvider }: ProviderList,
): ChosenModel {
  const usual = providers.find(({ name }) => name === defaultProvider)
  const hasAnswered = (one?: Provider): boolean => URL.parse(one?.baseUrl ?? '')?.host === choice.host
  const namesake = choice.provider === null ? undefined : findProvider(providers, choice.provider)
  // A new provider may have the name of a removed one. It takes that one's sessions only at the same host.
  const isSame = !choice.providerId || choice.providerId === namesake?.id || hasAnswered(namesake)
  const named = isSame ? namesake : undefined
  // The environment changes from run to run, so its absence is no removal for a session that it has answered.
  const outlastsEnvironment = choice.provider === ENVIRONMENT_PROVIDER && choice.host !== null
  if (!named && choice.provider !== null && !outlastsEnvironment)
    return { provider: undefined, name: choice.provider, model: choice.model }
  const answered = [usual, ...providers].find(hasAnswered)
  const provider = named ?? (usual?.name === ENVIRONMENT_PROVIDER ? usual : (answered ?? usual))
  if (!provider) return { provider, name: '', model: choice.model }

  const { name, options } = provider
  const id = resolveModel(choice.model, provider.model, options)
  const found = parseModelRef(id)
  // Only the user's own settings can lead on to another provider, through an alias.
  if (found.provider === null || id === stripWindowSuffix(choice.model)) return { provider, name, model: id }
  const other = findProvider(providers, found.provider)
  const model = other ? resolveModel(found.model, other.model, other.options) : found.model
  return { provider: other, name: other?.name ?? found.provider, model }
}
