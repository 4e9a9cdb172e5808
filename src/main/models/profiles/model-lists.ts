import { z } from 'zod'
import { parseJson } from '#contract/json'
import type { ModelList } from '#contract/model-commands'
import type { ProtocolChoice } from '#contract/model-options'
import { logged } from '../../system/log'
import type { Secrets } from '../../system/secrets/secrets'
import { ADAPTERS, chooseProtocol } from '../protocols/registry'
import { logFailedRequest, toTurnFailure } from '../request/request-error'
import { type Endpoint, parseOrigin, providerAt } from './endpoint'

const IDLE_MS = 15_000
const FRESH_MS = 600_000
export const DEPLOYMENTS_PATH = '/openai/deployments?api-version=2023-03-15-preview'

const deploymentsSchema = z.object({ data: z.array(z.object({ id: z.string() })) })

interface Cached {
  asking?: Promise<ModelList>
  models: string[]
  answeredAt: number
}

/** The models that servers list. The user is waiting, so there are no retries. */
export class ModelLists {
  readonly #cached = new Map<string, Cached>()

  constructor(private readonly options: { secrets: Secrets; fetch?: typeof fetch }) {}

  /** `models` is the last list that came, also when this request has failed. */
  async get(
    endpoint: Endpoint,
    protocol: ProtocolChoice | undefined,
    refresh: boolean,
  ): Promise<ModelList & { models: string[] }> {
    const identity = JSON.stringify([endpoint, protocol])
    const cached = this.#cached.get(identity) ?? { models: [], answeredAt: -Infinity }
    this.#cached.set(identity, cached)
    if (!refresh && Date.now() - cached.answeredAt < FRESH_MS) return { ok: true, models: cached.models }
    const list = await (cached.asking ??= this.ask(endpoint, protocol).finally(() => delete cached.asking))
    if (list.ok) Object.assign(cached, { models: list.models, answeredAt: Date.now() })
    return { ...list, models: cached.models }
  }

  async ask(endpoint: Endpoint, protocol: ProtocolChoice | undefined): Promise<ModelList> {
    const { baseUrl } = endpoint
    const send = endpoint.relay?.fetch ?? this.options.fetch ?? fetch
    const isAzure = providerAt(baseUrl) === 'azure'
    const startedAt = performance.now()
    try {
      const deployments = isAzure && (await listDeployments(endpoint, send).catch(logged('list deployments')))
      if (deployments) return { ok: true, models: deployments.sort() }
      const adapter = ADAPTERS[chooseProtocol(baseUrl, protocol)]
      const listed = await adapter.listModels({ endpoint, fetch: send, idleMs: IDLE_MS })
      // Azure's answer proves the address and the key, but it lists the catalogue, which cannot be called.
      return { ok: true, models: isAzure ? [] : [...new Set(listed)].sort() }
    } catch (error) {
      logFailedRequest(`the model list of ${parseOrigin(baseUrl)}`, error, startedAt)
      return { ok: false, failure: toTurnFailure(error, endpoint, this.options.secrets) }
    }
  }
}

/** Only an old version of Azure's API lists the deployments for a key, and a resource may refuse it. */
async function listDeployments(
  { baseUrl, key }: Endpoint,
  send: typeof fetch,
): Promise<string[] | undefined> {
  const { origin, pathname } = new URL(baseUrl)
  const named = /^\/openai\/deployments\/([^/]+)/.exec(pathname)?.[1]
  if (named) return [named]
  const response = await send(origin + DEPLOYMENTS_PATH, {
    headers: { 'api-key': key },
    redirect: 'error',
    signal: AbortSignal.timeout(IDLE_MS),
  })
  return deploymentsSchema.safeParse(parseJson(await response.text())).data?.data.map(({ id }) => id)
}
