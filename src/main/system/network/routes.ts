import type { LookupAddress } from 'node:dns'
import http from 'node:http'
import https from 'node:https'
import type { LookupFunction } from 'node:net'
import { unescape } from 'node:querystring'
import type { SecureContext } from 'node:tls'
import { urlToHttpOptions } from 'node:url'

export interface Route {
  url: URL
  proxy: URL | null
  /** Where a direct connection goes, so that a second look-up cannot give another answer. */
  pinned?: LookupAddress[]
  /** Needed where the server or the proxy speaks TLS. */
  context: SecureContext | undefined
}

/** The timeout closes idle connections only. A request may wait for any length of time. */
const KEEP_ALIVE = { keepAlive: true, timeout: 4000 }

/** Opens requests, directly or through a proxy. */
export class Routes {
  readonly #plain = new http.Agent(KEEP_ALIVE)
  readonly #secure = new https.Agent(KEEP_ALIVE)

  async open(
    { url, proxy, pinned, context }: Route,
    method: string,
    headers: Record<string, string>,
    signal: AbortSignal | undefined,
  ): Promise<http.ClientRequest> {
    // Stated, so that NODE_TLS_REJECT_UNAUTHORIZED cannot turn the checks off.
    const checks = { secureContext: context, rejectUnauthorized: true }
    const options = { ...urlToHttpOptions(url), ...checks, method, headers }
    const send = url.protocol === 'https:' ? https.request : http.request
    if (!proxy && pinned) return send({ ...options, agent: false, lookup: lookupIn(pinned) })
    if (!proxy) return this.#direct(options)

    if (proxy.protocol.startsWith('socks')) {
      const { SocksProxyAgent } = await import('socks-proxy-agent')
      return send({ ...options, agent: new SocksProxyAgent(proxy, { socketOptions: { signal } }) })
    }
    const login = loginOf(proxy)
    const { protocol, hostname, port } = urlToHttpOptions(new URL(proxy.origin))
    if (url.protocol === 'http:') {
      // Many proxies tunnel only to port 443, so a plain request is handed over whole.
      const forwarded = { ...headers, ...login, host: url.host }
      const servername =
        /[a-z]/i.test(proxy.hostname) && !proxy.hostname.startsWith('[') ? proxy.hostname : ''
      return this.#direct({
        ...options,
        protocol,
        hostname,
        port,
        servername,
        path: url.href,
        headers: forwarded,
      })
    }
    const { HttpsProxyAgent } = await import('https-proxy-agent')
    return send({
      ...options,
      agent: new HttpsProxyAgent(proxy.origin, { ...checks, signal, headers: login }),
    })
  }

  #direct(options: https.RequestOptions): http.ClientRequest {
    return options.protocol === 'https:'
      ? https.request({ ...options, agent: this.#secure })
      : http.request({ ...options, agent: this.#plain })
  }
}

function lookupIn(addresses: LookupAddress[]): LookupFunction {
  return (_host, { all }, found) =>
    all ? found(null, addresses) : found(null, addresses[0]?.address ?? '', addresses[0]?.family)
}

/** The header for the name and password in a proxy's address. */
export function loginOf({ username, password }: URL): Record<string, string> {
  if (!username && !password) return {}
  // Unlike `decodeURIComponent`, this takes a bare percent sign as it stands.
  const login = unescape(`${username}:${password}`)
  return { 'proxy-authorization': `Basic ${Buffer.from(login).toString('base64')}` }
}
