import type { Effort } from '#contract/messages'
import { TurnError } from '#contract/errors'
import { describeCause, errorCode } from '../../system/errors'
import { type Endpoint, isLocalHost } from '../profiles/endpoint'
import { classifyHttpError, classifyUnexpectedBody } from './classify'
import { checkReplyLimit, RequestError } from './request-error'

export interface Connection {
  endpoint: Endpoint
  fetch: typeof fetch
  /** How long the server may send nothing, before its first byte or between two. */
  idleMs: number
}

/**
 * One request, in any protocol and with any SDK or none. The caller is given a `fetch` that enforces the limits.
 * SDKs drop error bodies and causes, and end a stalled stream as if it were whole, so that `fetch` records each
 * failure as a `RequestError`.
 */
export class Exchange {
  readonly #closing = new AbortController()
  #idleTimer: NodeJS.Timeout | undefined
  /** The first failure. An SDK's own error would hide the cause. */
  #error: RequestError | undefined

  constructor(private readonly connection: Connection) {}

  /** The body of a response that is not streamed. */
  async read(open: (send: typeof fetch, signal: AbortSignal) => Promise<Response>): Promise<string> {
    try {
      return await (await open((url, init) => this.#send(url, init), this.#closing.signal)).text()
    } catch (error) {
      throw this.#error ?? new RequestError('unreachable', describeCause(error))
    } finally {
      this.#close()
    }
  }

  /** The unchecked events that `open` parses from server-sent events, or from a `raw` body. Ends quietly when `stop` aborts. */
  async *stream(
    open: (send: typeof fetch, signal: AbortSignal) => Promise<AsyncIterable<unknown>>,
    stop: AbortSignal,
    format: 'events' | 'raw' = 'events',
  ): AsyncGenerator<unknown, void> {
    const close = (): void => this.#close()
    stop.addEventListener('abort', close)
    try {
      if (stop.aborted) return
      yield* await open(
        async (url, init) => this.#watchBody(await this.#send(url, init), format),
        this.#closing.signal,
      )
      if (this.#error) throw this.#error
    } catch (error) {
      if (stop.aborted) return
      if (error instanceof SyntaxError)
        this.#record(new RequestError('incomplete', 'The reply was cut short or garbled.'))
      throw this.#error ?? error
    } finally {
      stop.removeEventListener('abort', close)
      close()
    }
  }

  async #send(url: string | URL | Request, init: RequestInit | undefined): Promise<Response> {
    const { fetch: send, idleMs } = this.connection
    this.#idleTimer = setTimeout(() => {
      this.#error ??= this.#createStallError()
      this.#close()
    }, idleMs)

    const response = await send(url, init).catch((error: unknown) => {
      throw this.#record(this.#explain(error, 'unreachable', describeCause(error)))
    })
    this.#idleTimer.refresh()
    if (response.ok) return response
    throw this.#record(
      classifyHttpError(response.status, response.headers, await response.text().catch(() => '')),
    )
  }

  #watchBody(response: Response, format: 'events' | 'raw'): Response {
    const reader = (response.body ?? new Blob().stream()).getReader()
    const filter = new EventFilter()
    const encoder = new TextEncoder()
    const startedAt = performance.now()
    let bytes = 0
    const body = new ReadableStream<Uint8Array>(
      {
        pull: async (output) => {
          const { done, value } = await reader.read().catch((error: unknown) => {
            const detail = `The connection broke during the reply: ${describeCause(error)}`
            throw this.#record(this.#explain(error, 'incomplete', detail))
          })
          this.#idleTimer?.refresh()
          bytes += value?.length ?? 0
          checkReplyLimit(bytes / 1e6, 'megabytes')
          checkReplyLimit((performance.now() - startedAt) / 3600_000, 'hours')
          if (format === 'raw') output.enqueue(value ?? new Uint8Array())
          else output.enqueue(encoder.encode(done ? filter.end() : filter.push(value)))
          if (!done) return
          if (filter.nonEventBody)
            this.#record(classifyUnexpectedBody(filter.nonEventBody, 'a streamed reply'))
          output.close()
        },
        cancel: () => reader.cancel(),
      },
      // Reading ahead could record a failure that lies beyond the end of the reply.
      { highWaterMark: 0 },
    )
    return new Response(body, { headers: response.headers })
  }

  /** The relay's `fetch` names the kind of its own failures. */
  #explain(error: unknown, kind: RequestError['kind'], detail: string): RequestError {
    if (error instanceof RequestError) return error
    return isTimeout(error) ? this.#createStallError() : new RequestError(kind, detail)
  }

  #record(error: RequestError): RequestError {
    return (this.#error ??= error)
  }

  #createStallError(): RequestError {
    const seconds = Math.ceil(this.connection.idleMs / 1000)
    return new RequestError('incomplete', `The server sent nothing for ${seconds} seconds.`, {
      stalled: true,
    })
  }

  #close(): void {
    clearTimeout(this.#idleTimer)
    this.#closing.abort()
  }
}

/** Node's `fetch` has idle limits of its own. */
function isTimeout(error: unknown): boolean {
  return error instanceof Error && /^UND_ERR_(HEADERS|BODY)_TIMEOUT$/.test(errorCode(error.cause) ?? '')
}

const MAX_OTHER_CHARACTERS = 64_000

/**
 * Cleans the stream for an event parser. An SDK's parser throws on an event without data and says
 * nothing about a body that is no event stream. Content types are too often wrong to go by.
 */
class EventFilter {
  readonly #decoder = new TextDecoder()
  #unfinishedLine = ''
  #event = ''
  #eventHasData = false
  #sawData = false
  #otherText = ''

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
  get nonEventBody(): string {
    return this.#sawData ? '' : this.#otherText.trim()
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
    } else if (!/^(data|id|retry)?:/.test(line) && this.#otherText.length < MAX_OTHER_CHARACTERS) {
      this.#otherText += `${line.slice(0, MAX_OTHER_CHARACTERS)}\n`
    }
    return ''
  }
}

/** A local model can take many minutes to read a long prompt, and a remote one to reason in silence. */
export function usualIdleMs(baseUrl: string, effort: Effort | undefined): number {
  if (isLocalHost(new URL(baseUrl).hostname)) return 30 * 60_000
  return (effort === 'high' || effort === 'xhigh' || effort === 'max' ? 15 : 5) * 60_000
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
