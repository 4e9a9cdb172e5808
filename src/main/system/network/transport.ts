import type { LookupAddress } from 'node:dns'
import { lookup } from 'node:dns/promises'
import type { ClientRequest, IncomingMessage } from 'node:http'
import { errorMessage } from '#contract/errors'
import { errorCode } from '../errors'
import type { Environment } from '../shell/variables'
import { hostOf } from './addresses'
import { type Authorities, loadAuthorities } from './authorities'
import { causeOf } from './cause'
import { isLoopback, proxyFor, type SystemProxy } from './proxy-choice'
import { Routes } from './routes'

export interface NetworkOptions {
  environment: () => Promise<Environment>
  systemProxy?: SystemProxy
  /** The files that hold the system's authorities. By default, the usual places. */
  bundles?: string[]
}

export interface GuardedInit extends RequestInit {
  /** Throws for an IP address that the request must not go to. The connection is made to one that it passed. */
  admit?: (address: string) => void
}

interface Outgoing extends Pick<GuardedInit, 'admit'> {
  url: URL
  method: string
  headers: Headers
  body: Buffer | undefined
  signal: AbortSignal | undefined
}

const MAX_REDIRECTS = 5
const CREDENTIALS = ['authorization', 'api-key', 'x-api-key', 'x-goog-api-key', 'cookie']
const UNTRUSTED = /SELF_SIGNED|UNABLE_TO_(VERIFY|GET_ISSUER)|CERT_UNTRUSTED/
const TRUST_ADVICE =
  'If your company signs this certificate, add its authority to the system, or name its PEM file in NODE_EXTRA_CA_CERTS.'

/** HTTP with proxies, the system's authorities and no time limits. The caller's signal ends a request. */
export class Transport {
  readonly #options: NetworkOptions
  readonly #routes = new Routes()
  #authorities: Promise<Authorities> | undefined

  constructor(options: NetworkOptions) {
    this.#options = options
  }

  async fetch(input: string | URL | Request, init?: GuardedInit): Promise<Response> {
    // Text need not pass through a stream and back.
    const text = typeof init?.body === 'string' ? init.body : undefined
    const request = new Request(input, text === undefined ? init : { ...init, body: '' })
    const outgoing: Outgoing = {
      url: new URL(request.url),
      method: request.method,
      admit: init?.admit,
      headers: new Headers(request.headers),
      body:
        text !== undefined
          ? Buffer.from(text)
          : request.body
            ? Buffer.from(await request.arrayBuffer())
            : undefined,
      signal: init?.signal ?? (input instanceof Request ? input.signal : undefined),
    }
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects++) {
      const incoming = await this.#send(outgoing)
      const { statusCode: status = 0, headers } = incoming
      const repeats = status === 307 || status === 308 || ([301, 302, 303].includes(status) && !outgoing.body)
      if (!repeats || !headers.location || request.redirect !== 'follow') return responseOf(incoming)
      incoming.destroy()
      const next = new URL(headers.location, outgoing.url)
      if (next.origin !== outgoing.url.origin) for (const name of CREDENTIALS) outgoing.headers.delete(name)
      outgoing.url = next
    }
    throw new Error('The server redirects the request again and again.')
  }

  async #send({ url, method, headers, body, signal, admit }: Outgoing): Promise<IncomingMessage> {
    if (!/^https?:$/.test(url.protocol)) throw new Error(`${url.protocol} is neither http nor https.`)
    const { systemProxy, bundles } = this.#options
    // A local server waits for neither the login shell nor the certificates.
    const environment = url.protocol === 'http:' && isLoopback(url) ? {} : await this.#options.environment()
    const proxy = await proxyFor(url, environment, systemProxy)
    const needsTls = url.protocol === 'https:' || proxy?.protocol === 'https:'
    const authorities = needsTls ? await (this.#authorities ??= loadAuthorities(environment, bundles)) : null
    const pinned = admit && (await admitted(url, admit, proxy !== null))
    signal?.throwIfAborted()
    try {
      const route = { url, proxy, pinned, context: authorities?.context }
      const sent = { accept: '*/*', 'accept-encoding': 'identity', ...Object.fromEntries(headers) }
      return await answerTo(await this.#routes.open(route, method, sent, signal), body, signal)
    } catch (error) {
      signal?.throwIfAborted()
      const words = [proxy ? `Through the proxy ${proxy.host}: ${causeOf(error)}` : causeOf(error)]
      if (UNTRUSTED.test(errorCode(error) ?? '')) {
        words.push([...(authorities?.problems ?? []), TRUST_ADVICE].join(' '))
        // Read again next time, so that following the advice needs no restart.
        this.#authorities = undefined
      }
      throw new Error(words.join('. '))
    }
  }
}

/** Behind a proxy a name may have no address here. It is then the proxy's to look up. */
async function admitted(
  url: URL,
  admit: (address: string) => void,
  hasProxy: boolean,
): Promise<LookupAddress[]> {
  const found = await lookup(hostOf(url), { all: true }).catch((error: unknown) => {
    if (hasProxy) return []
    throw new Error(causeOf(error))
  })
  for (const { address } of found) admit(address)
  return found
}

function answerTo(
  request: ClientRequest,
  body: Buffer | undefined,
  signal?: AbortSignal,
): Promise<IncomingMessage> {
  return new Promise((resolve, reject) => {
    const fail = (error: Error): void => {
      reject(error)
      request.destroy(error)
    }
    const abort = (): void => fail(new Error(errorMessage(signal?.reason)))
    const refused = (status: number): void => {
      const advice = status === 407 ? ' It wants a name and password: put them in the proxy’s address.' : ''
      fail(new Error(`It refused the connection with HTTP ${status}.${advice}`))
    }
    signal?.addEventListener('abort', abort, { once: true })
    request.on('close', () => signal?.removeEventListener('abort', abort))
    request.on('error', reject)
    request.on(
      'proxyConnect',
      ({ statusCode }: { statusCode: number }) => statusCode !== 200 && refused(statusCode),
    )
    request.on('response', (incoming) => (incoming.statusCode === 407 ? refused(407) : resolve(incoming)))
    if (signal?.aborted) abort()
    else request.end(body)
  })
}

function responseOf(incoming: IncomingMessage): Response {
  const { statusCode: status = 0 } = incoming
  const headers = Object.entries(incoming.headers).map(([name, value]): [string, string] => [
    name,
    String(value),
  ])
  if ([204, 205, 304].includes(status)) {
    incoming.resume()
    return new Response(null, { status, headers })
  }
  // Taken as it arrives: a socket that breaks would discard what has not been read.
  const arrived: Uint8Array[] = []
  let ending: Error | 'whole' | undefined
  let wake: (() => void) | undefined
  const note = (change: () => unknown): void => {
    change()
    wake?.()
  }
  incoming.on('data', (bytes: Buffer) => note(() => arrived.push(bytes)))
  incoming.on('end', () => note(() => (ending ??= 'whole')))
  incoming.on('error', (error) => note(() => (ending ??= error)))
  const body = new ReadableStream<Uint8Array>(
    {
      async pull(output) {
        if (arrived.length === 0 && !ending) await new Promise<void>((resolve) => (wake = resolve))
        if (arrived.length > 0) output.enqueue(Buffer.concat(arrived.splice(0)))
        else if (ending === 'whole') output.close()
        else output.error(ending)
      },
      cancel: () => void incoming.destroy(),
    },
    { highWaterMark: 0 },
  )
  return new Response(body, { status, headers })
}
