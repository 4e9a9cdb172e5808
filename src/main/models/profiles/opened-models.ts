import { type ModelOptions, type Override, overrideFor } from '#contract/model-options'
import type { Secrets } from '../../system/secrets/secrets'
import type { BlobStore } from '../../system/storage/blobs'
import { FactFinder, KnownModel } from '../catalogue/known-model'
import { readIdleMs } from '../request/exchange'
import { readOutageMs } from '../request/retries'
import type { Endpoint } from './endpoint'

interface Options {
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
  readonly #options: Options
  readonly #facts = new Map<string, FactFinder>()
  readonly #models = new Map<string, KnownModel>()
  readonly #answered = new Set<string>()
  readonly #closing = new AbortController()

  constructor(options: Options) {
    this.#options = options
  }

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
    const { environment, blobs, secrets, fetch: send } = this.#options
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
