import type { ModelStatus } from '#contract/app-state'
import type { ModelList } from '#contract/commands'
import { type Failure, FailureError } from '#contract/problems'
import type { Model } from '../agent/model'
import type { BlobStore } from '../system/blobs'
import { Locks } from '../system/locks'
import type { Secrets } from '../system/secrets'
import { StoredJson } from '../system/stored-json'
import { type Endpoint, originOf, parseAddress, parseKey } from './endpoint'
import { type EnvironmentProfile, readEnvironment } from './environment-profile'
import { failureOf } from './fault'
import { type Key, Keys } from './keys'
import { listModels } from './model-list'
import { RemoteModel } from './remote-model'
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
  blobs: BlobStore
  onSetAside(file: string): void
  fetch?: typeof fetch
}

interface Profile {
  baseUrl: string
  model: string
  key: Key
  problem?: Failure | null
}

const NO_KEY: Key = { value: '', source: 'none' }

/** Decides which endpoint, key and model are in use, from the environment and what the user has saved. */
export class ModelProfiles {
  readonly #options: ModelProfilesOptions
  readonly #stored: StoredJson<StoredProfiles>
  readonly #keys: Keys
  readonly #saves = new Locks()
  /** Kept, because a model remembers what its server has refused. */
  readonly #opened = new Map<string, Model>()
  /** Dropped by the first save, so that a mistake in it can be corrected without a restart. */
  #environment: EnvironmentProfile | null

  constructor(options: ModelProfilesOptions) {
    this.#options = options
    this.#stored = new StoredJson({
      file: options.file,
      schema: storedProfilesSchema,
      empty: NO_PROFILES,
      onSetAside: (file) => options.onSetAside(file),
    })
    this.#keys = new Keys(options.secrets)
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
  async save(input: { baseUrl: string; key?: string; model: string }): Promise<ModelStatus> {
    const baseUrl = parseAddress(input.baseUrl)
    const key = this.#learn(input.key)
    const origin = originOf(baseUrl)

    return this.#saves.hold([this.#options.file], async () => {
      let keySource = profileAt(await this.#stored.read(), origin)?.keySource ?? 'none'
      if (key !== undefined) keySource = await this.#keys.store(origin, key, keySource)
      else if (keySource === 'none' && (await this.#keys.find(origin)).source === 'environment') {
        keySource = 'environment'
      }
      await this.#stored.update((all) => withActive(all, { baseUrl, model: input.model.trim(), keySource }))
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

  /** `null` opens the profile's own model. */
  async open(model: string | null): Promise<Model> {
    const profile = await this.#current()
    const problem = problemOf(profile)
    if (problem) throw new FailureError(problem)
    const id = model?.trim() || profile.model
    if (!id)
      throw new FailureError({ kind: 'no-model', detail: `No model is chosen for ${profile.baseUrl}.` })

    const { blobs, secrets, fetch } = this.#options
    const endpoint = endpointOf(profile)
    const identity = JSON.stringify([endpoint, id])
    const opened =
      this.#opened.get(identity) ?? new RemoteModel({ endpoint, model: id, blobs, secrets, fetch })
    this.#opened.set(identity, opened)
    return opened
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

function problemOf({ baseUrl, key, problem }: Profile): Failure | null {
  if (problem) return problem
  if (!baseUrl) return { kind: 'no-model', detail: 'No model endpoint is set up.' }
  if (key.source !== 'lost') return null
  const detail = `The key for ${originOf(baseUrl)} is not in the system keychain, or the keychain is locked or missing. Enter the key again.`
  return { kind: 'auth', detail, endpoint: baseUrl }
}
