import { once } from 'node:events'
import { createServer, type IncomingHttpHeaders, type IncomingMessage, type ServerResponse } from 'node:http'
import type { AddressInfo } from 'node:net'
import { text as readText } from 'node:stream/consumers'
import { type ChatBody, faultsIn, type WireMessage } from './chat-rules'
import { messageEvents } from './messages-events'
import { messagesAsChatBody, type MessagesBody, messagesFaults, signatureFor } from './messages-rules'
import {
  ollamaAsChatBody,
  type OllamaBody,
  ollamaLines,
  type OllamaOptions,
  OllamaRoutes,
} from './ollama-routes'
import { type Bill, PromptCache } from './prompt-cache'
import { eventsOf } from './responses-events'
import { asChatBody, type ResponsesBody, responsesFaults, sealFor } from './responses-rules'

/** A request's parsed body. `headers` and `path` are not enumerable, so it still serialises as the body. */
export type ChatRequest = ChatBody & {
  headers: IncomingHttpHeaders
  path: string
  /** Set for a Responses request, of which the other fields are a translation. */
  responses?: ResponsesBody
  /** Set for a Messages request, likewise. */
  anthropic?: MessagesBody
  /** Set for a request to Ollama's own route, likewise. */
  ollama?: OllamaBody
}

export interface ScriptedCall {
  name: string
  /** Sent as JSON. A string is sent as it is, which is how a test makes broken arguments. */
  input: unknown
  id?: string
}

/** Each string of an array or an async iterable is a chunk of its own. */
type Streamed = string | string[] | AsyncIterable<string>

export interface Step {
  text?: Streamed
  reasoning?: Streamed
  calls?: ScriptedCall[]
  /** The step calls a tool that the request did not declare, on purpose. */
  undeclared?: boolean
  /** The `finish_reason`. By default `tool_calls` or `stop`. */
  finish?: string
  /** Sends what is given, then keeps the connection open. */
  hang?: boolean
  /** Ends the response without a `finish_reason`. */
  drop?: boolean
  /** With `body` and `headers`, a plain HTTP answer in place of a stream. */
  status?: number
  body?: unknown
  headers?: Record<string, string>
  /** The whole stream, with nothing added. Objects and strings are event payloads; bytes go out as they are. */
  chunks?: (object | string | Uint8Array)[]
}

export type ScriptStep = Step | ((request: ChatRequest) => Step | Promise<Step>)

export interface ModelServerOptions {
  /** The only key that is accepted. Without it, any key or none will do. */
  key?: string
  port?: number
  /** What `GET /v1/models` lists. */
  models?: string[]
  /** The context size in tokens, counted as four bytes of the request each. */
  contextWindow?: number
  /** The one protocol that a model takes. With `responses` the server asks for it; otherwise it has no other route. */
  demands?: (model: string) => 'chat' | 'responses' | 'messages' | undefined
  /** Keeps a prompt cache, and counts tokens by block. See `PromptCache`. */
  cache?: boolean
  /** The server is Ollama, and has its routes too. */
  ollama?: OllamaOptions
}

export interface ModelServer {
  /** Ends in `/v1`. */
  url: string
  port: number
  /** Every chat request, refused ones included, but for those in `namings`. */
  requests: ChatRequest[]
  /** The requests for a session's name. They come in the background, so they take no step of the script. */
  namings: ChatRequest[]
  /** Sets the answer to those requests. Until then they are refused, and the first message stays the title. */
  nameWith(step: ScriptStep): void
  /** What a real provider would have refused, and mistakes in the script. */
  violations: string[]
  /** The input tokens of each request that was answered with a stream. */
  bills: Bill[]
  /** The context size each time that Ollama loaded the model. */
  loads: number[]
  /** Adds steps. Each accepted request consumes one. */
  script(...steps: ScriptStep[]): void
  close(): Promise<void>
}

export function call(name: string, input: unknown = {}, id?: string): ScriptedCall {
  return { name, input, id }
}

export function messageText({ content }: WireMessage): string {
  return Array.isArray(content) ? content.flatMap((part) => part.text ?? []).join('\n\n') : (content ?? '')
}

/** The text of every tool result in a request, oldest first. */
export function results(request: ChatBody): string[] {
  return request.messages.filter((message) => message.role === 'tool').map(messageText)
}

export function lastResult(request: ChatBody): string {
  return results(request).at(-1) ?? ''
}

/** A scripted Chat Completions, Responses and Messages server on loopback, as strict as a real provider. */
export async function startModelServer(options: ModelServerOptions = {}): Promise<ModelServer> {
  const requests: ChatRequest[] = []
  const violations: string[] = []
  const steps: ScriptStep[] = []
  const namings: ChatRequest[] = []
  let namingStep: ScriptStep | undefined
  const bills: Bill[] = []
  const cache = options.cache ? new PromptCache() : undefined
  const ollama = options.ollama && new OllamaRoutes(options.ollama, options.models ?? ['test-model'])

  async function serve(incoming: IncomingMessage, response: ServerResponse) {
    const raw = await readText(incoming).catch(() => null)
    if (raw === null) return

    const { headers, url: path = '' } = incoming
    const route = `${incoming.method} ${path.split('?')[0]}`
    let request: ChatRequest | undefined
    if (route === 'POST /v1/chat/completions') {
      request = Object.defineProperties(JSON.parse(raw), {
        headers: { value: headers },
        path: { value: path },
      })
      requests.push(request!)
    } else if (route === 'POST /v1/responses') {
      const body = JSON.parse(raw)
      const hidden = { headers: { value: headers }, path: { value: path }, responses: { value: body } }
      request = Object.defineProperties(asChatBody(body), hidden) as ChatRequest
      requests.push(request)
    } else if (/^POST (\/anthropic)?\/v1\/messages$/.test(route)) {
      const body = JSON.parse(raw)
      const hidden = { headers: { value: headers }, path: { value: path }, anthropic: { value: body } }
      request = Object.defineProperties(messagesAsChatBody(body), hidden) as ChatRequest
      requests.push(request)
    } else if (ollama && route === 'POST /api/chat') {
      const body = JSON.parse(raw)
      const hidden = { headers: { value: headers }, path: { value: path }, ollama: { value: body } }
      request = Object.defineProperties(ollamaAsChatBody(body), hidden) as ChatRequest
      requests.push(request)
    }

    const isNaming =
      request?.messages?.[0] && messageText(request.messages[0]).startsWith('You name a coding session')
    if (isNaming) namings.push(requests.pop()!)
    if (isNaming && !namingStep) return refuse(response, 400, 'no name is scripted')

    const key = headers.authorization?.replace(/^Bearer /, '') ?? String(headers['x-api-key'] ?? '')
    if (options.key !== undefined && key !== options.key) {
      return refuse(response, 401, `Incorrect API key provided: ${key}.`, 'invalid_api_key')
    }
    const described = ollama?.answer(route, raw)
    if (described) return answer(response, described)
    if (route === 'GET /v1/models') {
      const data = (options.models ?? ['test-model']).map((id) => ({ id, object: 'model' }))
      return answer(response, { body: { object: 'list', data } })
    }
    if (!request) return refuse(response, 404, `Unknown request: ${route}`)

    const { responses, anthropic, model } = request
    const demanded = options.demands?.(model)
    const lacksRoute = demanded === 'chat' ? responses || anthropic : demanded === 'messages' && !anthropic
    if (lacksRoute) return refuse(response, 404, `Unknown request: ${route}`)
    if (demanded === 'responses' && !responses) {
      return refuse(response, 404, 'This model is only supported in v1/responses.')
    }

    const seal = sealFor(port, model)
    const faults = [...faultsIn(request), ...(responses ? responsesFaults(responses, seal) : [])]
    if (anthropic) faults.push(...messagesFaults(anthropic, seal, headers['anthropic-version']))
    if (request.ollama) faults.push(...ollama!.faultsIn(request.ollama))
    if (faults.length > 0) {
      violations.push(...faults)
      return refuse(response, 400, faults.join('; '))
    }
    const tokens = Math.ceil(Buffer.byteLength(raw) / 4)
    const refusal = request.ollama && ollama!.refuse(request.ollama, tokens)
    if (refusal) return answer(response, refusal)
    if (tokens > (options.contextWindow ?? Infinity)) {
      const message = anthropic
        ? `prompt is too long: ${tokens} tokens > ${options.contextWindow} maximum`
        : `This model's maximum context length is ${options.contextWindow} tokens, not ${tokens}.`
      violations.push(message)
      return refuse(response, 400, message, anthropic ? null : 'context_length_exceeded')
    }

    const next = isNaming ? namingStep : steps.shift()
    if (!next) return refuse(response, 400, 'script ran out')
    const number = requests.length
    const step = typeof next === 'function' ? await next(request) : next
    for (const { name } of step.undeclared ? [] : (step.calls ?? [])) {
      if (!request.tools?.some((tool) => tool.function.name === name)) {
        violations.push(`the script calls ${name}, which the request did not declare`)
      }
    }
    if (step.status !== undefined || step.body !== undefined) return answer(response, step)
    const seals = responses?.include?.includes('reasoning.encrypted_content')
    const needsMarks = Boolean(anthropic) || model.includes('claude')
    const bill = cache?.bill(anthropic ?? responses ?? request, needsMarks) ?? {
      input: tokens,
      cached: 0,
      written: 0,
    }
    bills.push(bill)
    if (request.ollama) return stream(response, step, step.chunks ?? ollamaLines(step, number, bill.input))
    const scripted = anthropic
      ? messageEvents(step, number, bill, signatureFor(anthropic, seal))
      : responses
        ? eventsOf(step, number, bill, seals ? seal : null)
        : chunksOf(step, number, bill)
    await stream(response, step, step.chunks ?? scripted, Boolean(anthropic))
  }

  const server = createServer((incoming, response) => {
    serve(incoming, response).catch((error: unknown) => {
      const message = `the script failed: ${String(error)}`
      violations.push(message)
      if (response.headersSent) response.destroy()
      else refuse(response, 400, message)
    })
  })
  // Closing an idle connection could race with its reuse, and the retry would show in a test.
  server.keepAliveTimeout = 0
  await once(server.listen(options.port ?? 0, '127.0.0.1'), 'listening')
  const { port } = server.address() as AddressInfo

  return {
    url: `http://127.0.0.1:${port}/v1`,
    port,
    requests,
    namings,
    nameWith: (step) => void (namingStep = step),
    violations,
    bills,
    loads: ollama?.loads ?? [],
    script: (...added) => void steps.push(...added),
    close: () =>
      new Promise((resolve) => {
        server.close(() => resolve())
        server.closeAllConnections()
      }),
  }
}

function refuse(response: ServerResponse, status: number, message: string, code: string | null = null) {
  answer(response, { status, body: { error: { message, type: 'invalid_request_error', param: null, code } } })
}

function answer(response: ServerResponse, { status = 200, body = '', headers }: Step) {
  const isText = typeof body === 'string'
  response.writeHead(status, { 'content-type': isText ? 'text/plain' : 'application/json', ...headers })
  response.end(isText ? body : JSON.stringify(body))
}

async function stream(
  response: ServerResponse,
  step: Step,
  chunks: Iterable<object | string> | AsyncIterable<object | string>,
  namesEvents = false,
) {
  response.writeHead(200, { 'content-type': 'text/event-stream', ...step.headers }).flushHeaders()
  for await (const chunk of chunks) {
    if (response.destroyed) return
    if (namesEvents && typeof chunk === 'object' && 'type' in chunk)
      response.write(`event: ${String(chunk.type)}\n`)
    if (chunk instanceof Uint8Array) {
      // Yielding lets the client read each piece by itself.
      response.write(chunk)
      await new Promise(setImmediate)
    } else response.write(`data: ${typeof chunk === 'string' ? chunk : JSON.stringify(chunk)}\n\n`)
  }
  if (!step.hang) response.end()
}

async function* chunksOf(step: Step, requestNumber: number, bill: Bill) {
  let written = 0
  const chunk = (delta: object, finish: string | null = null) => {
    written += JSON.stringify(delta).length
    return { object: 'chat.completion.chunk', choices: [{ index: 0, delta, finish_reason: finish }] }
  }
  const pieces = (streamed: Streamed = []) => (typeof streamed === 'string' ? [streamed] : streamed)

  yield chunk({ role: 'assistant', content: '' })
  for await (const piece of pieces(step.reasoning)) yield chunk({ reasoning_content: piece })
  for await (const piece of pieces(step.text)) yield chunk({ content: piece })
  for (const [index, { name, input, id }] of (step.calls ?? []).entries()) {
    const json = typeof input === 'string' ? input : JSON.stringify(input)
    const opening = { id: id ?? `call_${requestNumber}_${index}`, type: 'function' }
    yield chunk({ tool_calls: [{ index, ...opening, function: { name, arguments: '' } }] })
    const middle = Math.floor(json.length / 2)
    for (const piece of [json.slice(0, middle), json.slice(middle)]) {
      yield chunk({ tool_calls: [{ index, function: { arguments: piece } }] })
    }
  }
  if (step.hang || step.drop) return

  yield chunk({}, step.finish ?? (step.calls?.length ? 'tool_calls' : 'stop'))
  const details = {
    cached_tokens: bill.cached,
    ...(bill.written > 0 && { cache_write_tokens: bill.written }),
  }
  yield {
    choices: [],
    usage: {
      prompt_tokens: bill.input,
      completion_tokens: Math.ceil(written / 4),
      prompt_tokens_details: details,
    },
  }
  yield '[DONE]'
}
