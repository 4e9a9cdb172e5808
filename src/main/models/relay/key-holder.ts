import { errorMessage } from '#contract/errors'
import { ENVIRONMENT_PROVIDER, findProvider } from '#contract/model-refs'
import type { RelayPart, RelayRequest, RelaySetup, RelayTarget } from '#contract/relay'
import { findProblem, type ModelProfiles } from '../profiles/profiles'
import { RequestError } from '../request/request-error'
import type { WebSearch } from '../search/web-search'
import { forward } from './forward'
import { identifyLoopback, listTargetNames, nameProviderTarget, nameSearchTarget } from './targets'

const VARIABLES = ['COPPICE_CONTEXT_WINDOW', 'COPPICE_IDLE_SECONDS', 'COPPICE_RETRY_SECONDS']

interface KeyHolderOptions {
  models: ModelProfiles
  webSearch: WebSearch
  environment: NodeJS.ProcessEnv
  fetch: typeof fetch
}

/** The relay's end on the user's own machine. It describes the providers, and sends the requests of hosts. */
export class KeyHolder {
  readonly #open = new Map<string, { parts: AsyncIterator<RelayPart, void>; closing: AbortController }>()

  constructor(private readonly options: KeyHolderOptions) {}

  async describe(withKeys: boolean): Promise<RelaySetup> {
    const { models, webSearch, environment } = this.options
    const list = await models.providers.list()
    const ofEnvironment = findProvider(list.providers, ENVIRONMENT_PROVIDER)
    const setup = {
      ...list,
      problem: ofEnvironment && (await models.providers.withKey(ofEnvironment)).problem,
      search: await webSearch.readChoice(),
      variables: Object.fromEntries(VARIABLES.map((name) => [name, environment[name] ?? ''])),
    }
    if (!withKeys) return setup
    // A target whose key is lost stays with the relay, which reports that.
    const found = await Promise.allSettled(listTargetNames(setup).map((name) => this.#findTarget(name)))
    const targets = found.flatMap((one) => (one.status === 'fulfilled' ? one.value : []))
    return { ...setup, lent: { targets, loopback: await identifyLoopback() } }
  }

  open(request: RelayRequest): void {
    const closing = new AbortController()
    const parts = forward(() => this.#findTarget(request.target), request, this.options.fetch, closing.signal)
    this.#open.set(request.id, { parts, closing })
  }

  async read(id: string): Promise<RelayPart> {
    return (await this.#open.get(id)?.parts.next())?.value ?? { type: 'end' }
  }

  close(id: string): void {
    this.#open.get(id)?.closing.abort()
    this.#open.delete(id)
  }

  async #findTarget(name: string): Promise<RelayTarget> {
    const { models, webSearch } = this.options
    const provider = (await models.providers.list()).providers.find((one) => nameProviderTarget(one) === name)
    if (provider) {
      const profile = await models.providers.withKey(provider)
      const problem = findProblem(profile)
      if (problem) throw new RequestError(problem.kind, problem.detail)
      return { name, baseUrl: profile.baseUrl, key: profile.key.value }
    }
    const search = await webSearch.readChoice()
    if (!search || nameSearchTarget(search) !== name)
      throw new RequestError('no-provider', 'That provider has been removed or has another address now.')
    const key = await webSearch.findKey(search.address).catch((error: unknown) => {
      throw new RequestError('auth', errorMessage(error))
    })
    return { name, baseUrl: search.address, key, service: search.service }
  }
}
