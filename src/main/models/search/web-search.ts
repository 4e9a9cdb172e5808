import { isIP } from 'node:net'
import { z } from 'zod'
import type { CommandInput, CommandOutput } from '#contract/commands'
import { SEARCH_SERVICES, searchServiceSchema, type WebSearchStatus } from '#contract/web-search'
import { CommandError, errorMessage } from '#contract/errors'
import { parseJson } from '#contract/json'
import { classifyAddress, parseHost } from '../../system/network/addresses'
import type { KeyStore } from '../../system/secrets/keychain'
import type { Secrets } from '../../system/secrets/secrets'
import { VersionedJsonFile } from '../../system/storage/versioned-json'
import { parseKey } from '../profiles/endpoint'
import { Keys, keySourceSchema } from '../profiles/keys'
import type { ModelProfiles, WantedModel } from '../profiles/profiles'
import type { Relay } from '../relay/relay'
import { refuseOnHost } from '../relay/relayed-providers'
import { nameSearchTarget } from '../relay/targets'
import {
  type Findings,
  findProviderEngine,
  type Query,
  type SearchEngine,
  searchKeyHeaders,
  SERVICES,
} from './engines'

const LIMIT_MS = 90_000
const MAX_QUOTED_CHARACTERS = 300

const chosenSchema = z.object({
  service: searchServiceSchema,
  address: z.string(),
  keySource: keySourceSchema,
})
export const storedSearchSchema = z.object({ version: z.literal(1), chosen: chosenSchema.nullable() })
type Choice = Omit<z.infer<typeof chosenSchema>, 'keySource'>

export type Search = (query: Query, signal: AbortSignal) => Promise<Findings>

interface WebSearchOptions {
  file: string
  models: ModelProfiles
  secrets: Secrets
  keychain?: KeyStore
  fetch: typeof fetch
  /** Only on a host, which uses the search of the user's own machine. */
  relay?: Relay
  onSetAside(file: string): void
}

interface Target {
  name: string
  engine: SearchEngine
  address: string
  key: string
  model: string
  /** The relay's, on a host. */
  fetch?: typeof fetch
}

/** A gateway may serve the model at the same origin, with another key. */
function keychainAccount(address: string): string {
  return `search ${new URL(address).origin}`
}

/** A server on this machine or network seldom has a certificate. */
function withScheme(typed: string): string {
  if (/^[a-z][\w+.-]*:(?!\d)/i.test(typed) || !URL.canParse(`http://${typed}`)) return typed
  const host = parseHost(new URL(`http://${typed}`))
  const isLocal = isIP(host)
    ? classifyAddress(host) !== 'public'
    : /^[^.]+$|\.(localhost|local|lan)$/.test(host)
  return `${isLocal ? 'http' : 'https'}://${typed}`
}

/** The search service that the user chose, or else the one of the model's provider. */
export class WebSearch {
  readonly #stored: VersionedJsonFile<z.infer<typeof storedSearchSchema>>
  readonly #keys: Keys

  constructor(private readonly options: WebSearchOptions) {
    this.#stored = new VersionedJsonFile({
      ...options,
      schema: storedSearchSchema,
      empty: { version: 1, chosen: null },
    })
    this.#keys = new Keys(options.secrets, options.keychain)
  }

  async status(): Promise<WebSearchStatus> {
    if (this.options.relay) return refuseOnHost()
    const { chosen } = await this.#stored.read()
    return {
      service: chosen?.service ?? null,
      address: chosen?.address ?? '',
      key: chosen
        ? (await this.#keys.find(keychainAccount(chosen.address), chosen.keySource)).source
        : 'none',
      provider:
        findProviderEngine((await this.options.models.find(null)).provider?.baseUrl ?? '')?.name ?? null,
    }
  }

  async save({ service, address: typed, key }: CommandInput<'webSearch.save'>): Promise<WebSearchStatus> {
    if (this.options.relay) return refuseOnHost()
    const address = withScheme(typed.trim()).replace(/(\/search)?\/*$/, '')
    if (service && !(/^https?:\/\/[^@?#]+$/i.test(address) && URL.canParse(address)))
      throw new CommandError('bad-search-address', typed)
    const value = key === undefined ? undefined : parseKey(key)
    const { chosen: before } = await this.#stored.read()
    const account = service && keychainAccount(address)
    const isSame = before !== null && keychainAccount(before.address) === account
    if (before && !isSame) await this.#keys.store(keychainAccount(before.address), '', before.keySource)
    let keySource = isSame ? before.keySource : 'none'
    if (account && value !== undefined) keySource = await this.#keys.store(account, value, keySource)
    await this.#stored.update(() => ({ version: 1, chosen: service && { service, address, keySource } }))
    return this.status()
  }

  async test(): Promise<CommandOutput<'webSearch.test'>> {
    try {
      const search = await this.open(null)
      if (!search) throw new Error('No search is set up.')
      const { results } = await search({ text: 'TypeScript', domains: [] }, new AbortController().signal)
      return { count: results.length }
    } catch (error) {
      return { failure: this.options.secrets.conceal(errorMessage(error)) }
    }
  }

  /** `null` where there is no search. The keychain is not asked until one is made. */
  async open(sessionModel: WantedModel): Promise<Search | null> {
    const { models } = this.options
    const chosen = await this.readChoice()
    if (chosen) return async (query, signal) => this.#ask(await this.#buildTarget(chosen), query, signal)
    const { provider, model } = await models.find(sessionModel)
    const own = findProviderEngine(provider?.baseUrl ?? '')
    if (!own) return null
    return async (query, signal) => {
      const { baseUrl: address, key, relay } = await models.endpoint(sessionModel)
      if (address !== provider?.baseUrl) throw new Error('The session’s provider has changed. Search again.')
      return this.#ask({ ...own, address, key, model, fetch: relay?.fetch }, query, signal)
    }
  }

  async readChoice(): Promise<Choice | null> {
    if (this.options.relay) return (await this.options.relay.readSetup()).search
    const { chosen } = await this.#stored.read()
    return chosen && { service: chosen.service, address: chosen.address }
  }

  /** Empty where the service at this address needs none, or is no longer the chosen one. */
  async findKey(address: string): Promise<string> {
    const { chosen } = await this.#stored.read()
    if (chosen?.address !== address) return ''
    const { value, source } = await this.#keys.find(keychainAccount(address), chosen.keySource)
    if (source !== 'lost') return value
    const { name } = SEARCH_SERVICES[chosen.service]
    throw new Error(`The key for ${name} is not in the keychain. Enter it again in the settings.`)
  }

  async #buildTarget(choice: Choice): Promise<Target> {
    const { service, address } = choice
    const fetch = this.options.relay?.createFetch(nameSearchTarget(choice))
    const key = fetch ? '' : await this.findKey(address)
    return { name: SEARCH_SERVICES[service].name, engine: SERVICES[service], address, key, model: '', fetch }
  }

  async #ask(target: Target, query: Query, signal: AbortSignal): Promise<Findings> {
    const { name, engine, address, key, model, fetch: send = this.options.fetch } = target
    const { path, body } = engine.request(query, model)
    const response = await send(address + path, {
      method: body ? 'POST' : 'GET',
      headers: {
        accept: 'application/json',
        ...(body && { 'content-type': 'application/json' }),
        ...searchKeyHeaders(engine, key),
      },
      body: body && JSON.stringify(body),
      // A redirect would take the key along.
      redirect: 'manual',
      signal: AbortSignal.any([signal, AbortSignal.timeout(LIMIT_MS)]),
    })
    const answer = await response.text()
    const findings = response.ok && engine.findings.safeParse(parseJson(answer)).data
    if (findings) return findings
    const next =
      engine === SERVICES.searxng
        ? 'Its settings.yml has to list json under search.formats.'
        : 'Check its address and key in the settings.'
    throw new Error(
      `${name} gave no results (HTTP ${response.status}). ${next}\n${answer.slice(0, MAX_QUOTED_CHARACTERS)}`,
    )
  }
}
