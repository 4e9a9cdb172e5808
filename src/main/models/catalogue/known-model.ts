import { setTimeout as sleep } from 'node:timers/promises'
import { TurnError } from '#contract/errors'
import { effortSchema, type Reply, type Usage } from '#contract/messages'
import { type ModelOptions, type Override, overrideFor, type ProtocolChoice } from '#contract/model-options'
import { presetAt } from '#contract/providers'
import { ModelChanged, type ModelLimits, type ModelRequest, type ReplyListener } from '../../agent/model'
import { logged } from '../../system/log'
import type { Secrets } from '../../system/secrets/secrets'
import type { BlobStore } from '../../system/storage/blobs'
import type { Endpoint } from '../profiles/endpoint'
import { OUT_OF_MEMORY } from '../protocols/ollama/adapter'
import { readIdleMs } from '../request/exchange'
import { RemoteModel, type RemoteModelOptions } from '../request/remote-model'
import { readOutageMs } from '../request/retries'
import { OllamaModel } from './ollama-model'
import { applyPrices, type CatalogueEntry, lookUp, mergePrices } from './prices'
import {
  detectServerKind,
  fetchLoadedFacts,
  fetchModelList,
  type Listed,
  mayBeOllama,
  type ModelFacts,
  type Probe,
  readListedFacts,
  type ServerKind,
} from './server-facts'

/** How long a request waits for the server's facts. What comes later counts from the next request on. */
const WAIT_MS = 1500
const GIVE_UP_MS = 10_000
const ASK_AGAIN_MS = 60_000
/** The model lists of these providers hold only names. */
const PROVIDERS_WITHOUT_FACTS = new Set(['openai', 'azure', 'deepseek', 'qwen', 'glm', 'gemini'])

/** Finds the facts about one model at one endpoint: from the user, else the server, else the catalogue. */
class FactFinder {
  /** Set once the server has described the model as only Ollama does. */
  ollama: OllamaModel | undefined
  readonly #fetch: typeof fetch
  #list: Listed[] | undefined
  #listAskedAt = -Infinity
  #askedAt = -Infinity
  #loaded: ModelFacts = {}
  #catalogue: CatalogueEntry | null | undefined
  #asking: Promise<void> | undefined

  constructor(
    private readonly endpoint: Endpoint,
    private readonly model: string,
    private readonly choice: ProtocolChoice,
    send: typeof fetch,
    private readonly closing: AbortSignal,
  ) {
    this.#fetch = send
  }

  get protocol(): ProtocolChoice {
    return this.ollama && this.choice === 'auto' ? 'ollama' : this.choice
  }

  get serverKind(): ServerKind | undefined {
    if (this.ollama || this.choice === 'ollama') return 'ollama'
    // A gateway lists the models of many kinds of server.
    const own = this.#list?.find(({ id }) => id === this.model)
    return detectServerKind(this.endpoint.baseUrl, own ? [own] : (this.#list ?? []))
  }

  /** Never fails, and waits only briefly. */
  async refresh(): Promise<void> {
    const { baseUrl } = this.endpoint
    // Through the relay each question costs a round trip, so later ones are rare and nothing waits for them.
    const isRepeated = this.endpoint.relay && this.#askedAt !== -Infinity
    const isKnown = this.ollama ?? this.#loaded.contextWindow
    if (!(isRepeated && isKnown && Date.now() - this.#askedAt < ASK_AGAIN_MS))
      this.#asking ??= this.#askServer()
    if (!isRepeated) await this.#asking
    if (this.#catalogue !== undefined || this.serverKind) return
    this.#catalogue =
      (await lookUp(baseUrl, this.model).catch(logged('look up the model in the catalogue'))) ?? null
  }

  with(override: Override): ModelFacts {
    const listed = readListedFacts(this.#list ?? [], this.model)
    // A model's maximum says nothing of the window that a local server gave it.
    const catalogued = this.serverKind ? undefined : this.#catalogue?.contextWindow
    const { ollama } = this
    const asked = override.contextWindow ?? (this.protocol === 'ollama' ? ollama?.window : undefined)
    const most = (this.protocol === 'ollama' ? ollama?.maximum : ollama?.loadedWindow) ?? Infinity
    return {
      contextWindow: asked
        ? Math.min(asked, most)
        : (ollama?.loadedWindow ?? this.#loaded.contextWindow ?? listed.contextWindow ?? catalogued),
      maxOutputTokens: override.maxOutputTokens ?? listed.maxOutputTokens,
      vision: override.vision ?? ollama?.can('vision') ?? this.#loaded.vision ?? listed.vision,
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

  probe(signal: AbortSignal): Probe {
    return { endpoint: this.endpoint, fetch: this.#fetch, signal: AbortSignal.any([this.closing, signal]) }
  }

  /** Only the first of the requests that meet a slow answer waits for it. */
  async #askServer(): Promise<void> {
    const isFirst = this.#listAskedAt === -Infinity
    const answered = this.#readServer().finally(() => {
      this.#asking = undefined
      this.#askedAt = Date.now()
    })
    await Promise.race([answered, sleep(WAIT_MS, undefined, { ref: false })])
    // Without its facts, a request to Ollama would get the smallest context.
    if (isFirst && this.serverKind === 'ollama') await answered
  }

  async #readServer(): Promise<void> {
    const endpoint = this.endpoint
    if (PROVIDERS_WITHOUT_FACTS.has(presetAt(endpoint.baseUrl)?.id ?? '')) return
    const probe = this.probe(AbortSignal.timeout(GIVE_UP_MS))
    const asksForList = !this.#list && Date.now() - this.#listAskedAt > ASK_AGAIN_MS
    if (asksForList) {
      this.#listAskedAt = Date.now()
      this.#list = await fetchModelList(probe)
    }
    const kind = this.serverKind
    if (kind ? kind === 'ollama' : asksForList && mayBeOllama(endpoint.baseUrl, this.#list)) {
      this.ollama ??= await OllamaModel.find(probe, this.model)
      await this.ollama?.refresh(probe)
    }
    if (!kind) return
    // Asked each time: a model is loaded by its first request, and may be loaded again with another size.
    const loaded = await fetchLoadedFacts(probe, kind, this.model)
    if (loaded.contextWindow) this.#loaded = loaded
  }
}

const NO_THINKING = {
  efforts: Object.fromEntries(effortSchema.exclude(['none']).options.map((level) => [level, null])),
}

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

  override async reply(request: ModelRequest, listener: ReplyListener, signal: AbortSignal): Promise<Reply> {
    const cap = this.#override.maxOutputTokens
    const maxOutputTokens = cap ? Math.min(cap, request.maxOutputTokens ?? cap) : request.maxOutputTokens
    const send = (): Promise<Reply> => super.reply({ ...request, maxOutputTokens }, listener, signal)
    const { ollama } = this.facts
    const reply = await (ollama ? this.#askOllama(ollama, request, send, signal) : send())
    if (!reply.usage) return reply
    const cost = this.facts.computeCost(reply.usage, this.#override)
    return cost === undefined ? reply : { ...reply, usage: { ...reply.usage, cost } }
  }

  async #askOllama(
    ollama: OllamaModel,
    request: ModelRequest,
    send: () => Promise<Reply>,
    signal: AbortSignal,
  ): Promise<Reply> {
    if (request.tools.length > 0 && ollama.can('tools') === false) {
      const detail = `${this.id} cannot call tools. Choose a model for which "ollama show" lists "tools".`
      throw new TurnError({ kind: 'rejected', detail })
    }
    const probe = this.facts.probe(signal)
    if (this.facts.protocol !== 'ollama') {
      // On the other protocols Ollama cuts what does not fit, so a step is built again once the size is known.
      if (ollama.loadedWindow || !request.cacheKey) return send()
      await ollama.load(probe)
      if (ollama.loadedWindow) throw new ModelChanged()
      return send()
    }

    const isUsersSize = this.#override.contextWindow !== undefined
    if (!isUsersSize) await ollama.settle(probe)
    for (;;) {
      const size = this.limits.contextWindow ?? 0
      try {
        return await send()
      } catch (error) {
        if (!(error instanceof TurnError) || !OUT_OF_MEMORY.test(error.failure.detail)) throw error
        if (!isUsersSize && ollama.shrink(size)) continue
        const step = isUsersSize ? 'Set a smaller context window' : 'Choose a smaller model'
        const detail = `${error.failure.detail} (The context was ${size} tokens. ${step}, or close other programs.)`
        throw new TurnError({ ...error.failure, detail })
      }
    }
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

  /** `forced` takes precedence over the user's saved override. */
  async open(
    endpoint: Endpoint,
    model: string,
    options: ModelOptions,
    forced: Override,
  ): Promise<KnownModel> {
    const { environment, blobs, secrets } = this.options
    const send = endpoint.relay?.fetch ?? this.options.fetch
    const choice = options.protocol ?? 'auto'
    const facts = getOrCreate(
      this.#facts,
      [endpoint, model, choice],
      () => new FactFinder(endpoint, model, choice, send ?? fetch, this.#closing.signal),
    )
    await facts.refresh()

    const override = { ...overrideFor(options, model), ...forced }
    const { protocol } = facts
    const quirks = facts.ollama?.can('thinking') === false ? NO_THINKING : undefined
    const { vision } = facts.with(override)
    return getOrCreate(this.#models, [endpoint, model, protocol, vision, override], () => {
      const idleMs = readIdleMs(environment)
      const outage = { ms: readOutageMs(environment), answered: this.#answered }
      const remote = {
        endpoint,
        model,
        protocol,
        vision,
        quirks,
        idleMs,
        outage,
        blobs,
        secrets,
        fetch: send,
      }
      return new KnownModel(remote, facts, override)
    })
  }

  /** Cancels the requests for facts that servers have not answered, which would keep the process alive. */
  close(): void {
    this.#closing.abort()
  }
}
