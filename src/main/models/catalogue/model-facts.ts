import { setTimeout as sleep } from 'node:timers/promises'
import type { Usage } from '#contract/messages'
import type { Override } from '#contract/model-options'
import { presetAt } from '#contract/providers'
import type { ModelLimits } from '../../agent/model'
import { type CatalogueEntry, lookUp } from './catalogue'
import type { Endpoint } from '../profiles/endpoint'
import {
  askForList,
  type Asking,
  kindOf,
  type Listed,
  listedFacts,
  loadedFacts,
  type ModelFacts,
  type Prices,
  type ServerKind,
} from './server-facts'

/** How long a request waits for the server's facts. What comes later counts from the next request on. */
const PATIENCE_MS = { http: 500, https: 1500 }
const GIVE_UP_MS = 10_000
const ASK_AGAIN_MS = 60_000
/** Their lists hold only names. */
const SILENT_PROVIDERS = new Set(['openai', 'azure', 'deepseek', 'qwen', 'glm', 'gemini', 'anthropic'])

function costAt({ inputPrice, cachedPrice, outputPrice }: Prices, usage: Usage): number | undefined {
  if (inputPrice === undefined || outputPrice === undefined) return undefined
  const cached = Math.min(usage.cached, usage.input)
  const input = (usage.input - cached) * inputPrice + cached * (cachedPrice ?? inputPrice)
  return (input + usage.output * outputPrice) / 1e6
}

/** What is known of one model at one endpoint: from the user, else the server, else the catalogue. */
export class KnownFacts {
  readonly #endpoint: Endpoint
  readonly #model: string
  readonly #fetch: typeof fetch
  readonly #closing: AbortSignal
  #list: Listed[] | undefined
  #listAskedAt = -Infinity
  #loaded: ModelFacts = {}
  #catalogue: CatalogueEntry | null | undefined
  #asking: Promise<void> | undefined

  constructor(endpoint: Endpoint, model: string, send: typeof fetch, closing: AbortSignal) {
    this.#endpoint = endpoint
    this.#model = model
    this.#fetch = send
    this.#closing = closing
  }

  get serverKind(): ServerKind | undefined {
    // A gateway lists the models of many kinds of server.
    const own = this.#list?.find(({ id }) => id === this.#model)
    return kindOf(this.#endpoint.baseUrl, own ? [own] : (this.#list ?? []))
  }

  /** It never fails, and waits only briefly. */
  async refresh(): Promise<void> {
    const { baseUrl } = this.#endpoint
    this.#asking ??= this.#askServer()
    await this.#asking
    if (this.#catalogue !== undefined || this.serverKind) return
    this.#catalogue = await lookUp(baseUrl, this.#model).catch(() => null)
  }

  with(override: Override): ModelFacts {
    const listed = listedFacts(this.#list ?? [], this.#model)
    // A model's maximum says nothing of the window that a local server gave it.
    const catalogued = this.serverKind ? undefined : this.#catalogue?.contextWindow
    return {
      contextWindow:
        override.contextWindow ?? this.#loaded.contextWindow ?? listed.contextWindow ?? catalogued,
      maxOutputTokens: listed.maxOutputTokens,
      vision: override.vision ?? this.#loaded.vision ?? listed.vision,
      inputPrice: override.inputPrice ?? listed.inputPrice,
      cachedPrice:
        override.cachedPrice ?? (override.inputPrice === undefined ? listed.cachedPrice : undefined),
      outputPrice: override.outputPrice ?? listed.outputPrice,
    }
  }

  /** They follow what is learnt later. */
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

  costOf(usage: Usage, override: Override): number | undefined {
    return usage.cost ?? costAt(this.with(override), usage) ?? this.#catalogue?.costOf(usage)
  }

  /** Only the first of the requests that meet a slow answer waits for it. */
  async #askServer(): Promise<void> {
    const answered = this.#readServer().finally(() => (this.#asking = undefined))
    const patience = PATIENCE_MS[this.#endpoint.baseUrl.startsWith('https:') ? 'https' : 'http']
    await Promise.race([answered, sleep(patience, undefined, { ref: false })])
  }

  async #readServer(): Promise<void> {
    const endpoint = this.#endpoint
    if (SILENT_PROVIDERS.has(presetAt(endpoint.baseUrl)?.id ?? '')) return
    const signal = AbortSignal.any([this.#closing, AbortSignal.timeout(GIVE_UP_MS)])
    const asking: Asking = { endpoint, fetch: this.#fetch, signal }
    if (!this.#list && Date.now() - this.#listAskedAt > ASK_AGAIN_MS) {
      this.#listAskedAt = Date.now()
      this.#list = await askForList(asking)
    }
    const kind = this.serverKind
    if (!kind) return
    // Asked each time: a model is loaded by its first request, and may be loaded again with another size.
    const loaded = await loadedFacts(asking, kind, this.#model)
    if (loaded.contextWindow) this.#loaded = loaded
  }
}
