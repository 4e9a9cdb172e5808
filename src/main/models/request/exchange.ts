import type { OpenAI } from 'openai'
import type { Effort } from '#contract/messages'
import { TurnError } from '#contract/errors'
import { describeCause, errorCode } from '../../system/errors'
import type { Endpoint } from '../profiles/endpoint'
import { isLocalHost } from '../profiles/hosts'
import { embeddedFault, httpFault, unexpectedBodyFault } from './classify'
import { checkReplyLimit } from './reply-limit'
import { RequestError } from './request-error'
import { createClient } from './sdk-client'

export interface Connection {
  endpoint: Endpoint
  fetch: typeof fetch
  /** How long the server may send nothing, before its first byte or between two. */
  idleMs: number
}

/**
 * One request through the SDK, in any protocol. The SDK drops error bodies and causes, and ends a stalled or
 * aborted stream as if it were whole, so the traffic is watched here and every failure becomes a `RequestError`.
 */
export class Exchange {
  readonly #connection: Connection
  readonly #closing = new AbortController()
  #idleTimer: NodeJS.Timeout | undefined
  /** The first thing that went wrong, which the SDK's own error would only obscure. */
  #fault: RequestError | undefined

  constructor(connection: Connection) {
    this.#connection = connection
  }

  /** The body of a GET request, as text. */
  async get(path: string): Promise<string> {
    const { signal } = this.#closing
    try {
      const client = await createClient(this.#connection.endpoint, (url, init) => this.#send(url, init))
      const response = await client.get(path, { signal }).asResponse()
      return await response.text()
    } catch (error) {
      throw this.#fault ?? new RequestError('unreachable', describeCause(error))
    } finally {
      this.#close()
    }
  }

  /** The payloads of a streamed response, unchecked. It ends quietly when `stop` aborts. */
  async *stream(
    open: (client: OpenAI, signal: AbortSignal) => Promise<AsyncIterable<unknown>>,
    stop: AbortSignal,
  ): AsyncGenerator<unknown, void> {
    const close = (): void => this.#close()
    stop.addEventListener('abort', close)
    try {
      const client = await createClient(this.#connection.endpoint, async (url, init) =>
        this.#filtered(await this.#send(url, init)),
      )
      if (stop.aborted) return
      yield* await open(client, this.#closing.signal)
      if (this.#fault) throw this.#fault
    } catch (error) {
      if (!stop.aborted) throw this.#fault ?? faultOfSdkError(error)
    } finally {
      stop.removeEventListener('abort', close)
      close()
    }
  }

  async #send(url: string | URL | Request, init: RequestInit | undefined): Promise<Response> {
    const { fetch: send, idleMs } = this.#connection
    this.#idleTimer = setTimeout(() => {
      this.#fault ??= this.#stall()
      this.#close()
    }, idleMs)

    const response = await send(url, init).catch((error: unknown) => {
      throw this.#record(
        isTimeout(error) ? this.#stall() : new RequestError('unreachable', describeCause(error)),
      )
    })
    this.#idleTimer.refresh()
    if (response.ok) return response
    throw this.#record(httpFault(response.status, response.headers, await response.text().catch(() => '')))
  }

  #filtered(response: Response): Response {
    const reader = (response.body ?? new Blob().stream()).getReader()
    const filter = new EventFilter()
    const encoder = new TextEncoder()
    const startedAt = performance.now()
    let bytes = 0
    const body = new ReadableStream<Uint8Array>(
      {
        pull: async (output) => {
          const { done, value } = await reader.read().catch((error: unknown) => {
            const broken = new RequestError(
              'incomplete',
              `The connection broke during the reply: ${describeCause(error)}`,
            )
            throw this.#record(isTimeout(error) ? this.#stall() : broken)
          })
          this.#idleTimer?.refresh()
          bytes += value?.length ?? 0
          checkReplyLimit(bytes / 1e6, 'megabytes')
          checkReplyLimit((performance.now() - startedAt) / 3600_000, 'hours')
          output.enqueue(encoder.encode(done ? filter.end() : filter.push(value)))
          if (!done) return
          if (filter.foreignBody) this.#record(unexpectedBodyFault(filter.foreignBody, 'a streamed reply'))
          output.close()
        },
        cancel: () => reader.cancel(),
      },
      // Reading ahead could record a failure that lies beyond the end of the reply.
      { highWaterMark: 0 },
    )
    return new Response(body, { headers: response.headers })
  }

  #record(fault: RequestError): RequestError {
    return (this.#fault ??= fault)
  }

  #stall(): RequestError {
    const seconds = Math.ceil(this.#connection.idleMs / 1000)
    return new RequestError('incomplete', `The server sent nothing for ${seconds} seconds.`, {
      stalled: true,
    })
  }

  #close(): void {
    clearTimeout(this.#idleTimer)
    this.#closing.abort()
  }
}

function faultOfSdkError(error: unknown): unknown {
  if (error instanceof SyntaxError)
    return new RequestError('incomplete', 'The reply was cut short or garbled.')
  // Checked by shape, since importing the SDK's error class would load the SDK at start-up.
  return error instanceof Error && 'error' in error && error.error ? embeddedFault(error.error) : error
}

/** Node's `fetch` has idle limits of its own. */
function isTimeout(error: unknown): boolean {
  return error instanceof Error && /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(errorCode(error.cause) ?? '')
}

const MAX_STRAY_CHARACTERS = 64_000

/**
 * Stands between the network and the SDK's event parser, which throws on an event without data and says
 * nothing about a body that is no event stream. Content types are too often wrong to go by.
 */
export class EventFilter {
  readonly #decoder = new TextDecoder()
  #unfinishedLine = ''
  #event = ''
  #eventHasData = false
  #sawData = false
  #stray = ''

  /** The events that these bytes complete. */
  push(bytes: Uint8Array): string {
    const lines = this.#decoder.decode(bytes, { stream: true }).split('\n')
    lines[0] = this.#unfinishedLine + lines[0]
    this.#unfinishedLine = lines.pop() ?? ''
    return lines.map((line) => this.#take(line)).join('')
  }

  /** The last event, when the server did not close it with a blank line. */
  end(): string {
    return this.#take(this.#unfinishedLine) + this.#take('')
  }

  /** The start of the body, if it held text but no events. */
  get foreignBody(): string {
    return this.#sawData ? '' : this.#stray.trim()
  }

  #take(rawLine: string): string {
    const line = rawLine.trimEnd()
    if (line === '') {
      const event = this.#eventHasData ? `${this.#event}\n` : ''
      this.#event = ''
      this.#eventHasData = false
      return event
    }
    if (/^data:./s.test(line)) {
      this.#event += `${line}\n`
      this.#eventHasData = this.#sawData = true
    } else if (line.startsWith('event:')) {
      this.#event += `${line}\n`
    } else if (!/^(data|id|retry)?:/.test(line) && this.#stray.length < MAX_STRAY_CHARACTERS) {
      this.#stray += `${line.slice(0, MAX_STRAY_CHARACTERS)}\n`
    }
    return ''
  }
}

/** A local model can take many minutes to read a long prompt, and a remote one to reason in silence. */
export function usualIdleMs(baseUrl: string, effort: Effort | undefined): number {
  if (isLocalHost(new URL(baseUrl).hostname)) return 30 * 60_000
  return (effort === 'high' ? 15 : 5) * 60_000
}

/** The user's own limit, where there is one. */
export function readIdleMs(environment: NodeJS.ProcessEnv): number | undefined {
  const text = environment.COPPICE_IDLE_SECONDS?.trim()
  if (!text) return undefined
  // A timer cannot wait longer than this, and 0 is how people ask for no limit.
  if (/^\d+$/.test(text)) return Math.min(Number(text) * 1000 || Infinity, 2 ** 31 - 1)
  const detail = 'COPPICE_IDLE_SECONDS cannot be used. Give a whole number of seconds, or 0 for no limit.'
  throw new TurnError({ kind: 'no-model', detail })
}
