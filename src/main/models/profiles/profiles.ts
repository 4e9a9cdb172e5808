import { randomUUID } from 'node:crypto'
import { z } from 'zod'
import {
  MIN_CONTEXT_WINDOW,
  type ModelOptions,
  modelOptionsSchema,
  type Override,
  resolveModel,
} from '#contract/model-options'
import type { ModelStatus } from '#contract/app-state'
import type { CommandInput } from '#contract/commands'
import type { ModelList } from '#contract/model-commands'
import { CommandError, TurnError, type TurnFailure } from '#contract/errors'
import { Locks } from '../../system/fs/locks'
import type { KeyStore } from '../../system/secrets/keychain'
import { VersionedJsonFile } from '../../system/storage/versioned-json'
import { type KnownModel, OpenedModels, type OpenedModelsOptions } from '../catalogue/known-model'
import { ADAPTERS, chooseProtocol } from '../protocols/registry'
import { logFailedRequest, toTurnFailure } from '../request/request-error'
import { type Endpoint, OPENAI_ADDRESS, parseAddress, parseKey, parseOrigin } from './endpoint'
import { type Key, Keys, keySourceSchema } from './keys'

const profileSchema = z.object({
  id: z.string(),
  baseUrl: z.url({ protocol: /^https?$/ }),
  model: z.string(),
  keySource: keySourceSchema,
  options: modelOptionsSchema.optional(),
})
type StoredProfile = z.infer<typeof profileSchema>

const storedProfilesSchema = z.object({
  version: z.literal(1),
  active: z.string().nullable(),
  profiles: z.array(profileSchema),
})
type StoredProfiles = z.infer<typeof storedProfilesSchema>

/** An origin has one key, and so one profile. */
function profileAt({ profiles }: StoredProfiles, origin: string): StoredProfile | undefined {
  return profiles.find(({ baseUrl }) => parseOrigin(baseUrl) === origin)
}

function withActive(stored: StoredProfiles, profile: Omit<StoredProfile, 'id'>): StoredProfiles {
  const id = profileAt(stored, parseOrigin(profile.baseUrl))?.id ?? randomUUID()
  const others = stored.profiles.filter((other) => other.id !== id)
  return { ...stored, active: id, profiles: [...others, { id, ...profile }] }
}

interface ModelProfilesOptions extends OpenedModelsOptions {
  file: string
  keychain?: KeyStore
  onSetAside: (file: string) => void
}

interface Profile {
  baseUrl: string
  model: string
  key: Key
  /** Why a variable that is set cannot be used. */
  problem?: TurnFailure
}

/** An endpoint as the user has typed it. An absent key or options mean the saved ones. */
type ProfileInput = CommandInput<'model.save'>

const LIST_IDLE_MS = 15_000
const NO_KEY: Key = { value: '', source: 'none' }

/** Decides which endpoint, key and model are in use, from the environment and what the user has saved. */
export class ModelProfiles {
  readonly #stored: VersionedJsonFile<StoredProfiles>
  readonly #keys: Keys
  readonly #saves = new Locks()
  readonly #opened: OpenedModels
  /** Dropped by the first save, so that a mistake in it can be corrected without a restart. */
  #environment: EnvironmentProfile | null

  constructor(private readonly options: ModelProfilesOptions) {
    this.#stored = new VersionedJsonFile({
      file: options.file,
      schema: storedProfilesSchema,
      empty: { version: 1, active: null, profiles: [] },
      onSetAside: options.onSetAside,
    })
    this.#keys = new Keys(options.secrets, options.keychain)
    this.#opened = new OpenedModels(options)
    this.#environment = readEnvironment(options.environment)

    // Even a key that cannot be used must not show in a command's output.
    options.secrets.add(options.environment.OPENAI_API_KEY?.trim() ?? '')
    const { baseUrl, key } = this.#environment
    if (key.value) this.#keys.hold(parseOrigin(baseUrl), key)
  }

  async status(): Promise<ModelStatus> {
    const { baseUrl, model, key } = await this.#current()
    return { ready: baseUrl !== '' && model !== '', baseUrl, model, key: key.source }
  }

  /** An absent key keeps the one known for this origin, and an empty one removes it. */
  async save(input: ProfileInput): Promise<ModelStatus> {
    const baseUrl = parseAddress(input.baseUrl)
    const key = this.#registerKey(input.key)
    const origin = parseOrigin(baseUrl)

    return this.#saves.hold([this.options.file], async () => {
      const saved = profileAt(await this.#stored.read(), origin)
      const options = input.options ?? saved?.options
      let keySource = saved?.keySource ?? 'none'
      if (key !== undefined) keySource = await this.#keys.store(origin, key, keySource)
      else if (keySource === 'none' && (await this.#keys.find(origin)).source === 'environment') {
        keySource = 'environment'
      }
      await this.#stored.update((all) =>
        withActive(all, { baseUrl, model: input.model.trim(), keySource, options }),
      )
      this.#environment = null
      return this.status()
    })
  }

  /** Asks the given endpoint, or else the one in use. The user is waiting, so there are no retries. */
  async list(endpoint?: { baseUrl: string; key?: string }): Promise<ModelList> {
    const profile = endpoint ? await this.#fromInput(endpoint) : await this.#current()
    const problem = findProblem(profile)
    if (problem) return { ok: false, failure: problem }
    const { baseUrl } = profile
    const adapter = ADAPTERS[chooseProtocol(baseUrl, (await this.optionsAt(baseUrl)).protocol)]
    const target = toEndpoint(profile)
    const connection = { endpoint: target, fetch: this.options.fetch ?? fetch, idleMs: LIST_IDLE_MS }
    const startedAt = performance.now()
    try {
      return { ok: true, models: [...new Set(await adapter.listModels(connection))].sort() }
    } catch (error) {
      logFailedRequest(`the model list of ${parseOrigin(baseUrl)}`, error, startedAt)
      return { ok: false, failure: toTurnFailure(error, target, this.options.secrets) }
    }
  }

  /** What is saved for the origin of this address. It holds for an endpoint from the environment too. */
  async optionsAt(baseUrl: string): Promise<ModelOptions> {
    if (!baseUrl) return {}
    return profileAt(await this.#stored.read(), parseOrigin(parseAddress(baseUrl)))?.options ?? {}
  }

  /** The id that a model's name or alias stands for. `null` is the profile's own model. */
  async resolve(model: string | null): Promise<string> {
    const profile = await this.#current()
    return resolveModel(model, profile.model, await this.optionsAt(profile.baseUrl))
  }

  /** The endpoint in use, with its key. */
  async endpoint(): Promise<Endpoint> {
    return toEndpoint(await this.#current())
  }

  /** `null` opens the profile's own model. */
  async open(model: string | null): Promise<KnownModel> {
    const profile = await this.#current()
    return this.#open(profile, model, await this.optionsAt(profile.baseUrl), this.#opened)
  }

  /** For side requests: the small model if one is set, and else the session's. */
  async openSmall(sessionModel: string | null): Promise<KnownModel> {
    const profile = await this.#current()
    const options = await this.optionsAt(profile.baseUrl)
    return this.#open(profile, options.small || sessionModel, options, this.#opened)
  }

  /** Runs `work` with a model that need not be saved, and that remembers nothing from earlier requests. */
  async withUnsaved<Result>(
    typed: ProfileInput,
    forced: Override,
    work: (open: () => Promise<KnownModel>) => Promise<Result>,
  ): Promise<Result> {
    const profile = { ...(await this.#fromInput(typed)), model: typed.model }
    const options = typed.options ?? (await this.optionsAt(profile.baseUrl))
    const opened = new OpenedModels(this.options)
    try {
      return await work(() => this.#open(profile, null, options, opened, forced))
    } finally {
      opened.close()
    }
  }

  get isCrampedByOllama(): boolean {
    return this.#opened.all.some((model) => model.isCrampedByOllama)
  }

  close(): void {
    this.#opened.close()
  }

  async #open(
    profile: Profile,
    model: string | null,
    options: ModelOptions,
    opened: OpenedModels,
    forced: Override = {},
  ): Promise<KnownModel> {
    const problem = findProblem(profile)
    if (problem) throw new TurnError(problem)
    const id = resolveModel(model, profile.model, options)
    if (!id) throw new TurnError({ kind: 'no-model', detail: `No model is chosen for ${profile.baseUrl}.` })
    const contextWindow = readContextWindow(this.options.environment)
    return opened.open(
      toEndpoint(profile),
      id,
      options,
      contextWindow ? { ...forced, contextWindow } : forced,
    )
  }

  async #current(): Promise<Profile> {
    const environment = this.#environment
    if (environment?.model && (environment.namesAddress || environment.baseUrl)) return environment

    const { active, profiles } = await this.#stored.read()
    const stored = profiles.find(({ id }) => id === active)
    if (!stored) return environment ?? { baseUrl: '', model: '', key: NO_KEY }
    // Many people export a key alone for other programs, and that is no reason to leave the saved endpoint.
    if (environment?.namesAddress && (environment.problem || environment.baseUrl !== stored.baseUrl)) {
      return environment
    }
    const key = await this.#keys.find(parseOrigin(stored.baseUrl), stored.keySource)
    return { baseUrl: stored.baseUrl, model: environment?.model || stored.model, key }
  }

  async #fromInput(typed: { baseUrl: string; key?: string }): Promise<Profile> {
    const baseUrl = parseAddress(typed.baseUrl)
    const value = this.#registerKey(typed.key)
    if (value !== undefined) return { baseUrl, model: '', key: { value, source: 'memory' } }
    const origin = parseOrigin(baseUrl)
    const saved = profileAt(await this.#stored.read(), origin)?.keySource
    return { baseUrl, model: '', key: await this.#keys.find(origin, saved) }
  }

  #registerKey(typedKey: string | undefined): string | undefined {
    if (typedKey === undefined) return undefined
    const key = parseKey(typedKey)
    this.options.secrets.add(key)
    return key
  }
}

function toEndpoint({ baseUrl, key }: Profile): Endpoint {
  return { baseUrl, key: key.value }
}

function findProblem({ baseUrl, key, problem }: Profile): TurnFailure | null {
  if (problem) return problem
  if (!baseUrl) return { kind: 'no-model', detail: 'No model endpoint is set up.' }
  if (key.source !== 'lost') return null
  const detail = `The key for ${parseOrigin(baseUrl)} is not in the system keychain, or the keychain is locked or missing. Enter the key again.`
  return { kind: 'auth', detail, endpoint: baseUrl }
}

/** What the environment says about the model. Each text is empty where it says nothing usable. */
interface EnvironmentProfile extends Profile {
  /** `OPENAI_BASE_URL` is set, as opposed to implied by a key. */
  namesAddress: boolean
}

function readContextWindow(environment: NodeJS.ProcessEnv): number | undefined {
  const text = environment.COPPICE_CONTEXT_WINDOW?.trim()
  if (!text) return undefined
  if (/^\d{1,9}$/.test(text) && Number(text) >= MIN_CONTEXT_WINDOW) return Number(text)
  const detail = `COPPICE_CONTEXT_WINDOW cannot be used. Give a whole number of tokens, at least ${MIN_CONTEXT_WINDOW}, such as 128000.`
  throw new TurnError({ kind: 'no-model', detail })
}

function readEnvironment(environment: NodeJS.ProcessEnv): EnvironmentProfile {
  const address = environment.OPENAI_BASE_URL?.trim() ?? ''
  const key = environment.OPENAI_API_KEY?.trim() ?? ''
  const model = environment.OPENAI_MODEL?.trim() ?? ''
  const profile: EnvironmentProfile = { baseUrl: '', key: NO_KEY, model, namesAddress: !!address }
  if (!address && !key) return profile

  try {
    // The key is taken only after its address, so a bad address can never send it elsewhere.
    profile.baseUrl = parseAddress(address || OPENAI_ADDRESS)
    const value = parseKey(key)
    if (value) profile.key = { value, source: 'environment' }
  } catch (error) {
    if (!(error instanceof CommandError)) throw error
    profile.problem =
      error.code === 'bad-key'
        ? { kind: 'auth', detail: `OPENAI_API_KEY cannot be used. ${error.detail}` }
        : { kind: 'no-model', detail: `OPENAI_BASE_URL cannot be used. ${error.detail}` }
  }
  return profile
}
