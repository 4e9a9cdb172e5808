import { randomUUID } from 'node:crypto'
import type { CommandInput } from '#contract/commands'
import { CommandError, type TurnFailure } from '#contract/errors'
import type { Provider, ProviderList } from '#contract/model-commands'
import { MODEL_ALIASES, type ModelOptions } from '#contract/model-options'
import {
  ENVIRONMENT_PROVIDER,
  findProvider,
  parseModelRef,
  PROVIDER_NAME,
  suggestProviderName,
} from '#contract/model-refs'
import { Locks } from '../../system/fs/locks'
import type { KeyStore } from '../../system/secrets/keychain'
import { MODEL_KEY_VARIABLES } from '../../system/secrets/secret-variables'
import type { Secrets } from '../../system/secrets/secrets'
import { VersionedJsonFile } from '../../system/storage/versioned-json'
import { type Endpoint, parseAddress, parseKey, parseOrigin } from './endpoint'
import { type Key, Keys } from './keys'
import {
  findByAddress,
  keychainAccount,
  type StoredProvider,
  type StoredProviders,
  storedProvidersSchema,
} from './stored'
import { type EnvironmentProfile, readEnvironment } from './variables'

export interface ProvidersOptions {
  file: string
  environment: NodeJS.ProcessEnv
  secrets: Secrets
  keychain?: KeyStore
  onSetAside: (file: string) => void
}

/** A provider with its key: saved, from the environment, or still in a form. */
export interface Profile extends Pick<Provider, 'baseUrl' | 'model' | 'options'>, Pick<Endpoint, 'relay'> {
  key: Key
  /** Why a variable that is set cannot be used. */
  problem?: TurnFailure
}

/** An endpoint as the user has typed it. An absent key or options mean the saved ones. */
export type TypedEndpoint = NonNullable<CommandInput<'model.list'>['endpoint']>

export type ProviderSource = Pick<Providers, keyof Providers>

const NO_KEY: Key = { value: '', source: 'none' }

/** The providers that the user has saved and the one of the environment, with their keys. */
export class Providers {
  readonly #stored: VersionedJsonFile<StoredProviders>
  readonly #keys: Keys
  readonly #changes = new Locks()
  readonly #environment: EnvironmentProfile
  /** The user's later choices win, so that a mistake in a variable can be corrected without a restart. */
  #environmentIs: 'first' | 'listed' | 'replaced' = 'first'

  constructor(private readonly options: ProvidersOptions) {
    this.#stored = new VersionedJsonFile<StoredProviders>({
      ...options,
      schema: storedProvidersSchema,
      empty: { version: 2, active: null, providers: [] },
    })
    this.#keys = new Keys(options.secrets, options.keychain)
    this.#environment = readEnvironment(options.environment)
    // Even a key that cannot be used must not show in a command's output.
    for (const name of MODEL_KEY_VARIABLES) options.secrets.add(options.environment[name]?.trim() ?? '')
    options.secrets.add(this.#environment.key)
  }

  async list(): Promise<ProviderList> {
    return this.#describe(await this.#stored.read())
  }

  /** Asks the keychain if the key is there. */
  async withKey(provider: Provider): Promise<Profile> {
    if (provider.name === ENVIRONMENT_PROVIDER)
      return { ...provider, key: this.#environmentKey(provider.baseUrl), problem: this.#environment.problem }
    const stored = await this.#stored.read()
    const saved = this.#require(stored, provider.name)
    return { ...provider, baseUrl: saved.baseUrl, key: await this.#findKey(stored, saved) }
  }

  async fromInput(typed: TypedEndpoint): Promise<Profile> {
    const baseUrl = parseAddress(typed.baseUrl)
    const value = this.#registerKey(typed.key)
    const stored = await this.#stored.read()
    const saved = this.#findEdited(stored, baseUrl, typed.provider)
    const profile = { baseUrl, model: '', options: typed.options ?? saved?.options ?? {} }
    if (value !== undefined) return { ...profile, key: { value, source: 'memory' } }
    const hasKey = saved && saved.keySource !== 'none' && parseOrigin(saved.baseUrl) === parseOrigin(baseUrl)
    return { ...profile, key: hasKey ? await this.#findKey(stored, saved) : this.#environmentKey(baseUrl) }
  }

  /** What is saved for this address, or else for its origin. */
  async optionsAt(baseUrl: string): Promise<ModelOptions> {
    return (baseUrl && findByAddress(await this.#stored.read(), parseAddress(baseUrl))?.options) || {}
  }

  /** An absent `provider` is the one at that origin. An absent key keeps the saved one, and an empty one removes it. */
  async save(input: CommandInput<'provider.save'>): Promise<ProviderList> {
    const baseUrl = parseAddress(input.baseUrl)
    const key = this.#registerKey(input.key)
    return this.#change(async (stored) => {
      const before = this.#findEdited(stored, baseUrl, input.provider)
      const id = before?.id ?? randomUUID()
      const others = stored.providers.filter((other) => other !== before)
      const name = input.name || before?.name || suggestProviderName(baseUrl, others)
      if (
        !PROVIDER_NAME.test(name) ||
        name.toLowerCase() === ENVIRONMENT_PROVIDER ||
        findProvider(others, name)
      )
        throw new CommandError('bad-provider-name', name)

      const kept = before && parseOrigin(before.baseUrl) === parseOrigin(baseUrl) ? before : undefined
      const isShared = others.some((other) => keychainAccount(other) === parseOrigin(baseUrl))
      const keyLabel = kept ? kept.keyLabel : isShared ? id : undefined
      let keySource = kept?.keySource ?? 'none'
      if (key !== undefined)
        keySource = await this.#keys.store(keychainAccount({ baseUrl, keyLabel }), key, keySource)
      else if (keySource === 'none' && this.#environmentKey(baseUrl).value) keySource = 'environment'
      if (before && !kept) await this.#keys.store(keychainAccount(before), '', before.keySource)

      const saved: StoredProvider = {
        id,
        name,
        formerNames: [...new Set(before && [...before.formerNames, before.name])].filter(
          (one) => one !== name,
        ),
        baseUrl,
        model: input.model.trim(),
        keySource,
        keyLabel,
        options: input.options ?? before?.options,
        favourites: before?.favourites ?? [],
      }
      const { defaultProvider, providers: listed } = this.#describe(stored)
      const usual = findProvider(listed, defaultProvider ?? '')
      const replacesEnvironment =
        input.provider === undefined ||
        input.provider === ENVIRONMENT_PROVIDER ||
        (defaultProvider === ENVIRONMENT_PROVIDER && !this.#environment.isComplete)
      // A default that cannot be used gives way, or the welcome would never end.
      const isDefault =
        input.makeDefault ||
        !usual?.baseUrl ||
        !usual.model ||
        defaultProvider === (before?.name ?? input.provider)
      if (replacesEnvironment) this.#environmentIs = 'replaced'
      else if (isDefault) this.#demoteEnvironment()
      return ({ active, providers }) => ({
        version: 2,
        active: isDefault ? id : (active ?? id),
        providers: providers.some((one) => one.id === id)
          ? providers.map((one) => (one.id === id ? saved : one))
          : [...providers, saved],
      })
    })
  }

  remove(name: string): Promise<ProviderList> {
    return this.#change(async (stored) => {
      const removed = this.#require(stored, name)
      await this.#keys.store(keychainAccount(removed), '', removed.keySource)
      return ({ active, providers: all }) => {
        const providers = all
          .filter(({ id }) => id !== removed.id)
          .map((one) => ({ ...one, options: one.options && dropReferences(one.options, removed) }))
        return { version: 2, active: active === removed.id ? (providers[0]?.id ?? null) : active, providers }
      }
    })
  }

  setDefault(ref: string): Promise<ProviderList> {
    return this.#change(async (stored) => {
      const { name, model } = this.#parseRef(stored, ref)
      if (name === ENVIRONMENT_PROVIDER) {
        this.#environmentIs = 'first'
        if (model) this.#environment.model = model
        return (all) => all
      }
      const { id } = this.#require(stored, name)
      this.#demoteEnvironment()
      return (all) => ({ ...changeProvider(all, id, (one) => ({ model: model || one.model })), active: id })
    })
  }

  setFavourite(ref: string, isFavourite: boolean): Promise<ProviderList> {
    return this.#change(async (stored) => {
      const { name, model: named } = this.#parseRef(stored, ref)
      const { id, model: main } = this.#require(stored, name)
      const model = named || main
      return (all) =>
        changeProvider(all, id, ({ favourites }) => ({
          favourites: [...favourites.filter((one) => one !== model), ...(isFavourite ? [model] : [])],
        }))
    })
  }

  /** `prepare` may wait for the keychain, so the file is locked only for the change that it returns. */
  #change(
    prepare: (stored: StoredProviders) => Promise<(stored: StoredProviders) => StoredProviders>,
  ): Promise<ProviderList> {
    return this.#changes.hold([this.options.file], async () =>
      this.#describe(await this.#stored.update(await prepare(await this.#stored.read()))),
    )
  }

  #demoteEnvironment(): void {
    if (this.#environmentIs === 'first') this.#environmentIs = 'listed'
  }

  #isEnvironmentDefault({ active, providers }: StoredProviders): boolean {
    const { isComplete, namesAddress, baseUrl, model, problem } = this.#environment
    const saved = providers.find(({ id }) => id === active)
    if (this.#environmentIs !== 'first') return false
    if (!saved) return Boolean(baseUrl || model || problem)
    // Many people export a key alone for other programs, and that is no reason to leave the saved provider.
    return isComplete || (namesAddress && (problem !== undefined || baseUrl !== saved.baseUrl))
  }

  /** The default provider takes the model or key of an environment that is no provider of its own. */
  #takesEnvironment(stored: StoredProviders, { id }: StoredProvider): boolean {
    return id === stored.active && this.#environmentIs === 'first' && !this.#isEnvironmentDefault(stored)
  }

  #describe(stored: StoredProviders): ProviderList {
    const providers = stored.providers.map((saved): Provider => {
      const { id, name, formerNames, baseUrl, options = {}, favourites, keySource } = saved
      const model = (this.#takesEnvironment(stored, saved) && this.#environment.model) || saved.model
      const key =
        this.#borrowedKey(stored, saved)?.source ?? this.#keys.peek(keychainAccount(saved), keySource)
      return { id, name, formerNames, baseUrl, model, key, options, favourites }
    })
    const { baseUrl, model, options, isComplete } = this.#environment
    const isDefault = this.#isEnvironmentDefault(stored)
    if (isDefault || (isComplete && this.#environmentIs === 'listed')) {
      const saved = baseUrl ? findByAddress(stored, baseUrl)?.options : undefined
      providers.unshift({
        id: ENVIRONMENT_PROVIDER,
        name: ENVIRONMENT_PROVIDER,
        formerNames: [],
        baseUrl,
        model,
        key: this.#environmentKey(baseUrl).source,
        options: { ...saved, ...options, overrides: { ...options.overrides, ...saved?.overrides } },
        favourites: [],
      })
    }
    const active = stored.providers.find(({ id }) => id === stored.active)?.name ?? null
    return { providers, defaultProvider: isDefault ? ENVIRONMENT_PROVIDER : active }
  }

  #environmentKey(address: string): Key {
    const { baseUrl, key } = this.#environment
    return key && parseOrigin(baseUrl) === parseOrigin(address)
      ? { value: key, source: 'environment' }
      : NO_KEY
  }

  /** The environment's key, where a saved provider uses it. */
  #borrowedKey(stored: StoredProviders, saved: StoredProvider): Key | undefined {
    // Claude Code's key, exported alone, must not replace one that the user has saved.
    const isOffered = this.#takesEnvironment(stored, saved) && !this.#environment.options.protocol
    const key = this.#environmentKey(saved.baseUrl)
    return key.value && (saved.keySource === 'environment' || isOffered) ? key : undefined
  }

  async #findKey(stored: StoredProviders, saved: StoredProvider): Promise<Key> {
    return this.#borrowedKey(stored, saved) ?? this.#keys.find(keychainAccount(saved), saved.keySource)
  }

  #findEdited(stored: StoredProviders, baseUrl: string, name?: string | null): StoredProvider | undefined {
    if (name === undefined) return findByAddress(stored, baseUrl)
    return name === null || name === ENVIRONMENT_PROVIDER ? undefined : this.#require(stored, name)
  }

  #parseRef(stored: StoredProviders, ref: string): { name: string; model: string } {
    const { provider, model } = parseModelRef(ref)
    const { providers, defaultProvider } = this.#describe(stored)
    const found = findProvider(providers, provider ?? defaultProvider ?? '')
    if (!found) throw new CommandError('provider-missing', provider ?? '')
    return { name: found.name, model }
  }

  #require({ providers }: StoredProviders, name: string): StoredProvider {
    const found = findProvider(providers, name)
    if (!found) throw new CommandError('provider-missing', name)
    return found
  }

  #registerKey(typedKey: string | undefined): string | undefined {
    if (typedKey === undefined) return undefined
    const key = parseKey(typedKey)
    this.options.secrets.add(key)
    return key
  }
}

/** A later provider of the same name must not get the conversations that were meant for a removed one. */
function dropReferences(options: ModelOptions, removed: StoredProvider): ModelOptions {
  const isKept = (ref: string): boolean => !findProvider([removed], parseModelRef(ref).provider ?? '')
  const rest = { ...options }
  for (const job of ['small', 'judge', 'summary', 'fallback', ...MODEL_ALIASES] as const)
    rest[job] = options[job]?.split(',').filter(isKept).join(',').trim() || undefined
  return rest
}

function changeProvider(
  stored: StoredProviders,
  id: string,
  change: (provider: StoredProvider) => Partial<StoredProvider>,
): StoredProviders {
  return {
    ...stored,
    providers: stored.providers.map((one) => (one.id === id ? { ...one, ...change(one) } : one)),
  }
}
