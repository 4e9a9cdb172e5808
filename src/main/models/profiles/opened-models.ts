import { type ModelOptions, type Override, overrideFor } from '#contract/model-options'
import type { BlobStore } from '../../system/storage/blobs'
import type { Secrets } from '../../system/secrets/secrets'
import type { Endpoint } from './endpoint'
import { readIdleMs } from '../request/exchange'
import { KnownModel } from '../catalogue/known-model'
import { KnownFacts } from '../catalogue/model-facts'
import { RemoteModel } from '../request/remote-model'
import { readOutageMs } from '../request/retries'

interface Parts {
  environment: NodeJS.ProcessEnv
  blobs: BlobStore
  secrets: Secrets
  fetch?: typeof fetch
}

function kept<Value>(all: Map<string, Value>, identity: unknown, make: () => Value): Value {
  const key = JSON.stringify(identity)
  const value = all.get(key) ?? make()
  all.set(key, value)
  return value
}

/** The models in use. They are kept, because each remembers what its server has said and refused. */
export class OpenedModels {
  readonly #parts: Parts
  readonly #facts = new Map<string, KnownFacts>()
  readonly #models = new Map<string, KnownModel>()
  readonly #answered = new Set<string>()
  readonly #closing = new AbortController()

  constructor(parts: Parts) {
    this.#parts = parts
  }

  get all(): KnownModel[] {
    return [...this.#models.values()]
  }

  /** `forced` goes above the user's saved override. */
  async open(
    endpoint: Endpoint,
    model: string,
    options: ModelOptions,
    forced: Override,
  ): Promise<KnownModel> {
    const { blobs, secrets, fetch: send } = this.#parts
    const facts = kept(
      this.#facts,
      [endpoint, model],
      () => new KnownFacts(endpoint, model, send ?? fetch, this.#closing.signal),
    )
    await facts.refresh()

    const override = { ...overrideFor(options, model), ...forced }
    const { protocol } = options
    const { vision } = facts.with(override)
    return kept(this.#models, [endpoint, model, protocol, vision, override], () => {
      const limits = facts.limitsWith(override)
      const remote = new RemoteModel({
        idleMs: readIdleMs(this.#parts.environment),
        outage: { ms: readOutageMs(this.#parts.environment), answered: this.#answered },
        endpoint,
        model,
        limits,
        protocol,
        vision,
        blobs,
        secrets,
        fetch: send,
      })
      return new KnownModel(remote, facts, override)
    })
  }

  /** Drops the questions that servers have not answered, which would keep the process alive. */
  close(): void {
    this.#closing.abort()
  }
}
