import type { ModelStatus } from '#contract/app-state'
import type { CommandInput } from '#contract/commands'
import { CommandError, TurnError, type TurnFailure } from '#contract/errors'
import type { ModelList, ProviderModels } from '#contract/model-commands'
import { type Override, overrideFor, parseWindowSuffix, resolveModel } from '#contract/model-options'
import {
  chooseModel,
  type ChosenModel,
  ENVIRONMENT_PROVIDER,
  findProvider,
  formatModelRef,
  isAlias,
  type ModelChoice,
  NO_MODEL_CHOICE,
  parseModelRef,
  qualifyModel,
  resolveChoice,
} from '#contract/model-refs'
import { type KnownModel, OpenedModels, type OpenedModelsOptions } from '../catalogue/known-model'
import { type Endpoint, parseOrigin } from './endpoint'
import { ModelLists } from './model-lists'
import {
  type Profile,
  Providers,
  type ProvidersOptions,
  type ProviderSource,
  type TypedEndpoint,
} from './providers'
import { type NamedProfile, readContextWindow } from './variables'

/** A session's choice, a model's name, or `null` for the default model. */
export type WantedModel = ModelChoice | string | null

/** The requests that a provider's options can give to another model than the session's. */
export type SideRole = 'small' | 'judge' | 'summary'

const NO_PROFILE: Profile = { baseUrl: '', model: '', options: {}, key: { value: '', source: 'none' } }

function toChoice(wanted: WantedModel): ModelChoice {
  return typeof wanted === 'string' ? chooseModel(NO_MODEL_CHOICE, wanted) : (wanted ?? NO_MODEL_CHOICE)
}

/** Finds and opens the models of all providers. */
export class ModelProfiles {
  readonly #lists: ModelLists
  readonly #opened: OpenedModels

  constructor(
    private readonly options: ProvidersOptions & OpenedModelsOptions,
    readonly providers: ProviderSource = new Providers(options),
  ) {
    this.#lists = new ModelLists(options)
    this.#opened = new OpenedModels(options)
  }

  /** Of the default provider. */
  async status(): Promise<ModelStatus> {
    const { baseUrl, model, key } = await this.#profile(await this.find(null))
    return { ready: baseUrl !== '' && model !== '', baseUrl, model, key: key.source }
  }

  /** Saves a provider as the default one. */
  async save(input: CommandInput<'model.save'>): Promise<ModelStatus> {
    await this.providers.save({ ...input, makeDefault: true })
    return this.status()
  }

  /** Adds a provider, or updates the one with this address and key. A default that works stays the default. */
  async import({ baseUrl, model, key, options }: NamedProfile): Promise<ModelStatus> {
    const { providers } = await this.providers.list()
    const near = providers.filter((one) => one.baseUrl === baseUrl && one.name !== ENVIRONMENT_PROVIDER)
    const keys = await Promise.all(near.map(async (one) => (await this.providers.withKey(one)).key.value))
    const saved = near.find((_, at) => !key || !keys[at] || keys[at] === key)
    await this.providers.save({
      provider: saved?.name ?? null,
      baseUrl,
      model: model || saved?.model || '',
      key: key || undefined,
      options: { ...saved?.options, ...options },
    })
    return this.status()
  }

  /** Asks the given endpoint, or else the default provider. */
  async list(endpoint?: TypedEndpoint): Promise<ModelList> {
    const profile = await (endpoint
      ? this.providers.fromInput(endpoint)
      : this.#profile(await this.find(null)))
    const failure = findProblem(profile)
    return failure ? { ok: false, failure } : this.#lists.ask(toEndpoint(profile), profile.options.protocol)
  }

  /** The models to offer for one provider. Those that the user named are there even when the server is not. */
  async offer(name: string, refresh = false): Promise<ProviderModels> {
    const provider = findProvider((await this.providers.list()).providers, name)
    if (!provider) throw new CommandError('provider-missing', name)
    const { model, options, favourites } = provider
    const list = await this.#listCached(await this.providers.withKey(provider), refresh)
    const named = [resolveModel(null, model, options), ...(options.models ?? []), ...favourites]
    const models = [...new Set([...named, ...list.models])].filter(Boolean).sort()
    return list.ok ? { models } : { models, failure: list.failure }
  }

  /** The ids that this model's server lists. */
  async listBeside(wanted: WantedModel): Promise<string[]> {
    return (await this.#listCached(await this.#profile(await this.find(wanted)), false)).models
  }

  async find(wanted: WantedModel): Promise<ChosenModel> {
    return resolveChoice(toChoice(wanted), await this.providers.list())
  }

  /** The id that the server knows. */
  async resolve(wanted: WantedModel): Promise<string> {
    return (await this.find(wanted)).model
  }

  /** A name that means the same model in any session. Only the default provider is left out of it. */
  async name(wanted: WantedModel): Promise<string> {
    const list = await this.providers.list()
    const { name, model } = resolveChoice(toChoice(wanted), list)
    const isPlain = !isAlias(model) && parseModelRef(model).provider === null
    return !name || (name === list.defaultProvider && isPlain) ? model : formatModelRef(name, model)
  }

  /** As `name`, but refuses a removed provider, whose name may be another's by now. */
  async requireName(wanted: WantedModel): Promise<string> {
    const chosen = await this.find(wanted)
    const problem = !chosen.provider && (await this.#profile(chosen)).problem
    if (problem) throw new TurnError(problem)
    return this.name(wanted)
  }

  /** This model's endpoint, with its key. */
  async endpoint(wanted: WantedModel = null): Promise<Endpoint> {
    return toEndpoint(await this.#profile(await this.find(wanted)))
  }

  async open(wanted: WantedModel): Promise<KnownModel> {
    const chosen = await this.find(wanted)
    const profile = await this.#profile(chosen)
    const asked = parseWindowSuffix(toChoice(wanted).model || profile.model)
    const isOverridden = overrideFor(profile.options, chosen.model).contextWindow !== undefined
    return this.#open(
      profile,
      chosen.model,
      this.#opened,
      asked && !isOverridden ? { contextWindow: asked } : {},
    )
  }

  /** The model that the session's provider names for this role, if it names one. */
  async findFor(role: SideRole, session: WantedModel): Promise<string | undefined> {
    const { name, provider } = await this.find(session)
    const named = provider?.options[role]
    return named ? qualifyModel(name, named) : undefined
  }

  /** In order: those of `flag`, or else of the model's provider. One that names no provider is at the same. */
  async findFallbacks(wanted: WantedModel, flag?: string): Promise<string[]> {
    const { name, provider } = await this.find(wanted)
    const named = (flag ?? provider?.options.fallback ?? '').split(',').filter((one) => one.trim())
    const refs = named.map((one) => qualifyModel(name, one.trim() === 'default' ? '' : one))
    const names = refs.map(async (ref) => {
      const found = await this.find(ref)
      // The user has to see that the conversation goes to another provider, even the default one.
      return found.name === name ? this.name(ref) : formatModelRef(found.name, found.model)
    })
    return [...new Set(await Promise.all(names))]
  }

  /** For side requests: the small model if one is set, and else the session's. */
  async openSmall(session: WantedModel): Promise<KnownModel> {
    return this.open((await this.findFor('small', session)) ?? session)
  }

  /** Runs `work` with a model that need not be saved, and that remembers nothing from earlier requests. */
  async withUnsaved<Result>(
    typed: CommandInput<'model.save'>,
    forced: Override,
    work: (open: () => Promise<KnownModel>) => Promise<Result>,
  ): Promise<Result> {
    const profile = await this.providers.fromInput(typed)
    const id = resolveModel(null, typed.model, profile.options)
    const opened = new OpenedModels(this.options)
    try {
      return await work(() => this.#open(profile, id, opened, forced))
    } finally {
      opened.close()
    }
  }

  close(): void {
    this.#opened.close()
  }

  async #open(profile: Profile, named: string, opened: OpenedModels, forced: Override): Promise<KnownModel> {
    const problem = findProblem(profile)
    if (problem) throw new TurnError(problem)
    if (!named)
      throw new TurnError({
        kind: 'no-model',
        detail: `No model is chosen for ${profile.baseUrl}. Name one in Settings, with --model, or in OPENAI_MODEL or ANTHROPIC_MODEL.`,
      })
    // Claude Code's settings often say only `sonnet` or `opus`.
    const listed = isAlias(named) ? (await this.#listCached(profile, false)).models : []
    const id = listed.includes(named) ? named : (findNewestClaude(listed, named) ?? named)
    const contextWindow = readContextWindow(this.options.environment)
    return opened.open(
      toEndpoint(profile),
      id,
      profile.options,
      contextWindow ? { ...forced, contextWindow } : forced,
    )
  }

  async #profile({ provider, name }: ChosenModel): Promise<Profile> {
    if (provider) return this.providers.withKey(provider)
    if (!name) return NO_PROFILE
    const { providers } = await this.providers.list()
    const cause = findProvider(providers, name)
      ? `This session's provider "${name}" was removed, and another one has its name now.`
      : `There is no provider called "${name}".`
    const detail = `${cause} The providers are: ${providers.map((one) => one.name).join(', ') || 'none'}.`
    return { ...NO_PROFILE, problem: { kind: 'no-provider', detail } }
  }

  async #listCached(profile: Profile, refresh: boolean): ReturnType<ModelLists['get']> {
    const failure = findProblem(profile)
    if (failure) return { ok: false, failure, models: [] }
    return this.#lists.get(toEndpoint(profile), profile.options.protocol, refresh)
  }
}

/** Dates are left out, since `claude-opus-4-20250514` is older than `claude-opus-4-5`. */
function findNewestClaude(ids: readonly string[], family: string): string | undefined {
  const version = (id: string): string => id.replace(/^.*claude-|-\d{8}.*/g, '')
  return ids
    .filter((id) => id.includes(`claude-${family.toLowerCase()}-`))
    .toSorted((one, other) => version(one).localeCompare(version(other), 'en', { numeric: true }))
    .at(-1)
}

function toEndpoint({ baseUrl, key, relay }: Profile): Endpoint {
  return { baseUrl, key: key.value, relay }
}

export function findProblem({ baseUrl, key, problem }: Profile): TurnFailure | null {
  if (problem) return problem
  if (!baseUrl) return { kind: 'no-model', detail: 'No model endpoint is set up.' }
  if (key.source !== 'lost') return null
  const detail = `The key for ${parseOrigin(baseUrl)} is not in the system keychain, or the keychain is locked or missing. Enter the key again.`
  return { kind: 'auth', detail, endpoint: baseUrl }
}
