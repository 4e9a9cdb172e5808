import type { RelayRequest, RelayTarget } from '#contract/relay'
import { providerAt } from '../profiles/endpoint'
import { DEPLOYMENTS_PATH } from '../profiles/model-lists'
import { messagesKeyHeaders, withoutAnthropicPath } from '../protocols/messages/client'
import { ollamaPath } from '../protocols/ollama/adapter'
import { openAiKeyHeaders } from '../protocols/openai-client'
import { RequestError } from '../request/request-error'
import { findProviderEngine, type SearchEngine, searchKeyHeaders, SERVICES } from '../search/engines'
import { checkBody } from './body'

interface Route {
  method: 'GET' | 'POST'
  /** With the query that is always sent. */
  url: URL
}

/** All that a host may choose, beside the route and the body. */
const HOST_PARAMETERS = ['q', 'limit', 'after_id']
const HOST_HEADERS = ['accept', 'user-agent', 'anthropic-version']

function searchRoute(address: string, engine: SearchEngine): Route {
  const { path, body } = engine.request({ text: '', domains: [] }, '')
  return { method: body ? 'POST' : 'GET', url: new URL(address + path) }
}

/** Every route that Coppice itself uses at a target. A new route of a protocol needs a line here. */
function listRoutes({ baseUrl, service }: RelayTarget): Route[] {
  if (service) return [searchRoute(baseUrl, SERVICES[service])]
  const { origin, pathname, search } = new URL(baseUrl)
  const base = pathname.replace(/\/$/, '')
  const root = base.replace(/\/v1$/, '')
  const toRoutes = (method: Route['method'], paths: string[]): Route[] =>
    paths.map((path) => ({ method, url: new URL(origin + path + search) }))
  const ownSearch = findProviderEngine(baseUrl)
  return [
    ...toRoutes('POST', [`${base}/chat/completions`, `${base}/responses`, `${root}/v1/messages`]),
    ...toRoutes('GET', [`${base}/models`, `${root}/v1/models`, `${withoutAnthropicPath(root)}/v1/models`]),
    // LM Studio and llama.cpp tell here how they have loaded a model.
    ...toRoutes('GET', [`${root}/api/v0/models`, `${root}/props`]),
    ...toRoutes(
      'POST',
      ['chat', 'show', 'generate'].map((route) => ollamaPath(base, route)),
    ),
    ...toRoutes('GET', [ollamaPath(base, 'tags'), ollamaPath(base, 'ps')]),
    ...(providerAt(baseUrl) === 'azure'
      ? [{ method: 'GET', url: new URL(origin + DEPLOYMENTS_PATH) } as const]
      : []),
    ...(ownSearch ? [searchRoute(baseUrl, ownSearch.engine)] : []),
  ]
}

function chooseKeyHeaders(target: RelayTarget, isMessages: boolean): Record<string, string | null> {
  if (target.service) return searchKeyHeaders(SERVICES[target.service], target.key)
  return isMessages ? messagesKeyHeaders(target) : openAiKeyHeaders(target)
}

/** The request to send for a host. Its address comes from the list of routes, never from the host's text. */
export function buildRequest(target: RelayTarget, wanted: RelayRequest): { url: string; init: RequestInit } {
  const asked = URL.parse(wanted.url)
  const route = listRoutes(target).find(
    ({ method, url }) =>
      method === wanted.method && url.origin === asked?.origin && url.pathname === asked.pathname,
  )
  if (!route || !asked)
    throw new RequestError(
      'rejected',
      'A host may send only the requests that Coppice makes to this provider.',
    )

  const { method, url } = route
  for (const [name, value] of asked.searchParams)
    if (HOST_PARAMETERS.includes(name)) url.searchParams.set(name, value)
  const headers = new Headers(Object.entries(wanted.headers).filter(([name]) => HOST_HEADERS.includes(name)))
  for (const [name, value] of Object.entries(chooseKeyHeaders(target, headers.has('anthropic-version'))))
    if (value) headers.set(name, value)
  const body = method === 'POST' && wanted.body ? checkBody(wanted.body) : undefined
  if (body) headers.set('content-type', 'application/json')
  return { url: url.href, init: { method, headers, body, redirect: 'manual' } }
}
