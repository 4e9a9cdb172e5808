import { setTimeout as sleep } from 'node:timers/promises'
import type { Reply, Usage } from '#contract/messages'
import { type ModelOptions, type Override, overrideFor } from '#contract/model-options'
import { presetAt } from '#contract/providers'
import type { ModelLimits, ModelRequest, ReplyListener } from '../../agent/model'
import { logged } from '../../system/log'
import type { Secrets } from '../../system/secrets/secrets'
import type { BlobStore } from '../../system/storage/blobs'
import type { Endpoint } from '../profiles/endpoint'
import { readIdleMs } from '../request/exchange'
import { RemoteModel, type RemoteModelOptions } from '../request/remote-model'
import { readOutageMs } from '../request/retries'
import { applyPrices, type CatalogueEntry, lookUp, mergePrices } from './prices'
import {
  detectServerKind,
  fetchLoadedFacts,
  fetchModelList,
  type Listed,
  type ModelFacts,
  readListedFacts,
  type ServerKind,
} from './server-facts'

/** How long a request waits for the server's facts. What comes later counts from the next request on. */
const WAIT_MS = { http: 500, https: 1500 }
const GIVE_UP_MS = 10_000
const ASK_AGAIN_MS = 60_000
/** The model lists of these providers hold only names. */
const PROVIDERS_WITHOUT_FACTS = new Set(['openai', 'azure', 'deepseek', 'qwen', 'glm', 'gemini', 'anthropic'])

/** Finds the facts about one model at one endpoint: from the user, else the server, else the catalogue. */
class FactFinder {
  readonly #fetch: typeof fetch
  #list: Listed[] | undefined
  #listAskedAt = -Infinity
  #loaded: ModelFacts = {}
  #catalogue: CatalogueEntry | null | undefined
  #asking: Promise<void> | undefined

  constructor(
    private readonly endpoint: Endpoint,
    private readonly model: string,
    send: typeof fetch,
    private readonly closing: AbortSignal,
  ) {
    this.#fetch = send
  }

  get serverKind(): ServerKind | undefined {
    // A gateway lists the models of many kinds of server.
    const own = this.#list?.find(({ id }) => id === this.model)
    return detectServerKind(this.endpoint.baseUrl, own ? [own] : (this.#list ?? []))
  }

  /** Never fails, and waits only briefly. */
  async refresh(): Promise<void> {
    const { baseUrl } = this.endpoint
    this.#asking ??= this.#askServer()
    await this.#asking
    if (this.#catalogue !== undefined || this.serverKind) return
    this.#catalogue =
      (await lookUp(baseUrl, this.model).catch(logged('look up the model in the catalogue'))) ?? null
  }

  with(override: Override): ModelFacts {
    const listed = readListedFacts(this.#list ?? [], this.model)
    // A model's maximum says nothing of the window that a local server gave it.
    const catalogued = this.serverKind ? undefined : this.#catalogue?.contextWindow
    return {
      contextWindow:
        override.contextWindow ?? this.#loaded.contextWindow ?? listed.contextWindow ?? catalogued,
      maxOutputTokens: override.maxOutputTokens ?? listed.maxOutputTokens,
      vision: override.vision ?? this.#loaded.vision ?? listed.vision,
      ...mergePrices(override, listed),
    }
  }

  /** The limits change as more facts arrive. */
  limitsWith(override: Override): ModelLimits {
    const now = (): ModelFacts => this.with(override)
    return {
      get contextWindow() {
        return now().contextWindow ?? null
      },
      get maxOutputTokens() {
        return now().maxOutputTokens ?? null
      },
    }
  }

  computeCost(usage: Usage, override: Override): number | undefined {
    return usage.cost ?? applyPrices(this.with(override), usage) ?? this.#catalogue?.computeCost(usage)
  }

  /** Only the first of the requests that meet a slow answer waits for it. */
  async #askServer(): Promise<void> {
    const answered = this.#readServer().finally(() => (this.#asking = undefined))
    const waitMs = WAIT_MS[this.endpoint.baseUrl.startsWith('https:') ? 'https' : 'http']
    await Promise.race([answered, sleep(waitMs, undefined, { ref: false })])
  }

  async #readServer(): Promise<void> {
    const endpoint = this.endpoint
    if (PROVIDERS_WITHOUT_FACTS.has(presetAt(endpoint.baseUrl)?.id ?? '')) return
    const signal = AbortSignal.any([this.closing, AbortSignal.timeout(GIVE_UP_MS)])
    const probe = { endpoint, fetch: this.#fetch, signal }
    if (!this.#list && Date.now() - this.#listAskedAt > ASK_AGAIN_MS) {
      this.#listAskedAt = Date.now()
      this.#list = await fetchModelList(probe)
    }
    const kind = this.serverKind
    if (!kind) return
    // Asked each time: a model is loaded by its first request, and may be loaded again with another size.
    const loaded = await fetchLoadedFacts(probe, kind, this.model)
    if (loaded.contextWindow) this.#loaded = loaded
  }
}

/** What Ollama advises for agents is 64,000. Below this, the prompt and tools leave little room to work. */
const SMALL_WINDOW = 32_000

/** A model with its limits, whose replies carry their cost. */
export class KnownModel extends RemoteModel {
  readonly #override: Override

  constructor(
    options: RemoteModelOptions,
    private readonly facts: FactFinder,
    override: Override,
  ) {
    super({ ...options, limits: facts.limitsWith(override) })
    this.#override = override
  }

  /** Ollama drops the start of a prompt that does not fit, and reports no error. */
  get isCrampedByOllama(): boolean {
    if (this.facts.serverKind !== 'ollama') return false
    return (this.facts.with({}).contextWindow ?? Infinity) < SMALL_WINDOW
  }

  override async reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    const cap = this.#override.maxOutputTokens
    const maxOutputTokens = cap ? Math.min(cap, request.maxOutputTokens ?? cap) : request.maxOutputTokens
    const reply = await super.reply({ ...request, maxOutputTokens }, listener, signal)
    if (!reply.usage) return reply
    const cost = this.facts.computeCost(reply.usage, this.#override)
    return cost === undefined ? reply : { ...reply, usage: { ...reply.usage, cost } }
  }
}

export interface OpenedModelsOptions {
  environment: NodeJS.ProcessEnv
  blobs: BlobStore
  secrets: Secrets
  fetch?: typeof fetch
}

function getOrCreate<Value>(all: Map<string, Value>, identity: unknown, make: () => Value): Value {
  const key = JSON.stringify(identity)
  const value = all.get(key) ?? make()
  all.set(key, value)
  return value
}

/** The models in use. They are kept, because each remembers its server's facts and quirks. */
export class OpenedModels {
  readonly #facts = new Map<string, FactFinder>()
  readonly #models = new Map<string, KnownModel>()
  readonly #answered = new Set<string>()
  readonly #closing = new AbortController()

  constructor(private readonly options: OpenedModelsOptions) {}

  get all(): KnownModel[] {
    return [...this.#models.values()]
  }

  /** `forced` takes precedence over the user's saved override. */
  async open(
    endpoint: Endpoint,
    model: string,
    options: ModelOptions,
    forced: Override,
  ): Promise<KnownModel> {
    const { environment, blobs, secrets, fetch: send } = this.options
    const facts = getOrCreate(
      this.#facts,
      [endpoint, model],
      () => new FactFinder(endpoint, model, send ?? fetch, this.#closing.signal),
    )
    await facts.refresh()

    const override = { ...overrideFor(options, model), ...forced }
    const { protocol } = options
    const { vision } = facts.with(override)
    return getOrCreate(this.#models, [endpoint, model, protocol, vision, override], () => {
      const idleMs = readIdleMs(environment)
      const outage = { ms: readOutageMs(environment), answered: this.#answered }
      const remote = { endpoint, model, protocol, vision, idleMs, outage, blobs, secrets, fetch: send }
      return new KnownModel(remote, facts, override)
    })
  }

  /** Cancels the requests for facts that servers have not answered, which would keep the process alive. */
  close(): void {
    this.#closing.abort()
  }
}
