import type { ModelStatus } from '#contract/app-state'
import type { ModelList } from '#contract/model-commands'
import { type ModelOptions, type Override, resolveModel } from '#contract/model-options'
import { type TurnFailure, TurnError } from '#contract/errors'
import type { BlobStore } from '../../system/storage/blobs'
import { Locks } from '../../system/fs/locks'
import type { KeyStore } from '../../system/secrets/keychain'
import type { Secrets } from '../../system/secrets/secrets'
import { VersionedJsonFile } from '../../system/storage/versioned-json'
import { type Endpoint, originOf, parseAddress, parseKey } from './endpoint'
import { type EnvironmentProfile, readContextWindow, readEnvironment } from './environment-profile'
import { failureOf } from '../request/request-error'
import { type Key, Keys } from './keys'
import type { KnownModel } from '../catalogue/known-model'
import { listModels } from '../catalogue/model-list'
import { OpenedModels } from './opened-models'
import {
  activeProfile,
  NO_PROFILES,
  profileAt,
  type StoredProfiles,
  storedProfilesSchema,
  withActive,
} from './stored-profiles'

interface ModelProfilesOptions {
  file: string
  environment: NodeJS.ProcessEnv
  secrets: Secrets
  keychain?: KeyStore
  blobs: BlobStore
  onSetAside(file: string): void
  fetch?: typeof fetch
}

interface Profile {
  baseUrl: string
  model: string
  key: Key
  problem?: TurnFailure | null
}

/** An endpoint as the user has typed it. An absent key or options mean the saved ones. */
interface Typed {
  baseUrl: string
  key?: string
  model: string
  options?: ModelOptions
}

const NO_KEY: Key = { value: '', source: 'none' }

/** Decides which endpoint, key and model are in use, from the environment and what the user has saved. */
export class ModelProfiles {
  readonly #options: ModelProfilesOptions
  readonly #stored: VersionedJsonFile<StoredProfiles>
  readonly #keys: Keys
  readonly #saves = new Locks()
  readonly #opened: OpenedModels
  /** Dropped by the first save, so that a mistake in it can be corrected without a restart. */
  #environment: EnvironmentProfile | null

  constructor(options: ModelProfilesOptions) {
    this.#options = options
    this.#stored = new VersionedJsonFile({
      file: options.file,
      schema: storedProfilesSchema,
      empty: NO_PROFILES,
      onSetAside: (file) => options.onSetAside(file),
    })
    this.#keys = new Keys(options.secrets, options.keychain)
    this.#opened = new OpenedModels(options)
    this.#environment = readEnvironment(options.environment)

    // Even a key that cannot be used must not show in a command's output.
    options.secrets.add(options.environment.OPENAI_API_KEY?.trim() ?? '')
    const { baseUrl, key } = this.#environment
    if (key) this.#keys.hold(originOf(baseUrl), { value: key, source: 'environment' })
  }

  async status(): Promise<ModelStatus> {
    const { baseUrl, model, key } = await this.#current()
    return { ready: baseUrl !== '' && model !== '', baseUrl, model, key: key.source }
  }

  /** An absent key keeps the one known for this origin, and an empty one removes it. */
  async save(input: Typed): Promise<ModelStatus> {
    const baseUrl = parseAddress(input.baseUrl)
    const key = this.#learn(input.key)
    const origin = originOf(baseUrl)

    return this.#saves.hold([this.#options.file], async () => {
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

  /** Asks the given endpoint, or else the one in use. */
  async list(endpoint?: { baseUrl: string; key?: string }): Promise<ModelList> {
    const profile = endpoint ? await this.#typed(endpoint) : await this.#current()
    const problem = problemOf(profile)
    if (problem) return { ok: false, failure: problem }
    try {
      return { ok: true, models: await listModels(endpointOf(profile), this.#options.fetch ?? fetch) }
    } catch (error) {
      return { ok: false, failure: failureOf(error, endpointOf(profile), this.#options.secrets) }
    }
  }

  /** What is saved for the origin of this address. It holds for an endpoint from the environment too. */
  async optionsAt(baseUrl: string): Promise<ModelOptions> {
    if (!baseUrl) return {}
    return profileAt(await this.#stored.read(), originOf(parseAddress(baseUrl)))?.options ?? {}
  }

  /** The id that a model's name or alias stands for. `null` is the profile's own model. */
  async resolve(model: string | null): Promise<string> {
    const profile = await this.#current()
    return resolveModel(model, profile.model, await this.optionsAt(profile.baseUrl))
  }

  /** The endpoint in use, with its key. */
  async endpoint(): Promise<Endpoint> {
    return endpointOf(await this.#current())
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

  /** Lends a model that need not be saved, and that has learnt nothing from earlier requests. */
  async withUnsaved<Result>(
    typed: Typed,
    forced: Override,
    work: (open: () => Promise<KnownModel>) => Promise<Result>,
  ): Promise<Result> {
    const profile = { ...(await this.#typed(typed)), model: typed.model }
    const options = typed.options ?? (await this.optionsAt(profile.baseUrl))
    const opened = new OpenedModels(this.#options)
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
    const problem = problemOf(profile)
    if (problem) throw new TurnError(problem)
    const id = resolveModel(model, profile.model, options)
    if (!id) throw new TurnError({ kind: 'no-model', detail: `No model is chosen for ${profile.baseUrl}.` })
    const contextWindow = readContextWindow(this.#options.environment)
    return opened.open(
      endpointOf(profile),
      id,
      options,
      contextWindow ? { ...forced, contextWindow } : forced,
    )
  }

  async #current(): Promise<Profile> {
    const environment = this.#environment
    if (environment?.model && (environment.namesAddress || environment.baseUrl)) return profileOf(environment)

    const stored = activeProfile(await this.#stored.read())
    if (!stored) return environment ? profileOf(environment) : { baseUrl: '', model: '', key: NO_KEY }
    // Many people export a key alone for other programs, and that is no reason to leave the saved endpoint.
    if (environment?.namesAddress && (environment.problem || environment.baseUrl !== stored.baseUrl)) {
      return profileOf(environment)
    }
    const key = await this.#keys.find(originOf(stored.baseUrl), stored.keySource)
    return { baseUrl: stored.baseUrl, model: environment?.model || stored.model, key }
  }

  async #typed(typed: { baseUrl: string; key?: string }): Promise<Profile> {
    const baseUrl = parseAddress(typed.baseUrl)
    const value = this.#learn(typed.key)
    if (value !== undefined) return { baseUrl, model: '', key: { value, source: 'memory' } }
    const origin = originOf(baseUrl)
    const saved = profileAt(await this.#stored.read(), origin)?.keySource
    return { baseUrl, model: '', key: await this.#keys.find(origin, saved) }
  }

  #learn(typedKey: string | undefined): string | undefined {
    if (typedKey === undefined) return undefined
    const key = parseKey(typedKey)
    this.#options.secrets.add(key)
    return key
  }
}

function profileOf({ baseUrl, model, key, problem }: EnvironmentProfile): Profile {
  return { baseUrl, model, problem, key: key ? { value: key, source: 'environment' } : NO_KEY }
}

function endpointOf({ baseUrl, key }: Profile): Endpoint {
  return { baseUrl, key: key.value }
}

function problemOf({ baseUrl, key, problem }: Profile): TurnFailure | null {
  if (problem) return problem
  if (!baseUrl) return { kind: 'no-model', detail: 'No model endpoint is set up.' }
  if (key.source !== 'lost') return null
  const detail = `The key for ${originOf(baseUrl)} is not in the system keychain, or the keychain is locked or missing. Enter the key again.`
  return { kind: 'auth', detail, endpoint: baseUrl }
}
