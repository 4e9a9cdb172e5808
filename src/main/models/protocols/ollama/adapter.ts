import { z } from 'zod'
import { parseJson } from '#contract/json'
import type { Effort } from '#contract/messages'
import type { ModelRequest } from '../../../agent/model'
import { classifyUnexpectedBody } from '../../request/classify'
import { type Connection, Exchange } from '../../request/exchange'
import { RequestError } from '../../request/request-error'
import { effortFor, matchQuirk, type ProtocolAdapter, type Quirks, type RequestTarget } from '../protocol'
import { readStream } from '../read-stream'
import { makeWellFormed } from '../wire-format'
import { wireMessages } from './messages'
import { OllamaAssembler, parseLines } from './reply'

interface OllamaQuirks extends Quirks {
  /** Older versions take a level of thinking only for gpt-oss. */
  noLevels?: boolean
}

export const OUT_OF_MEMORY =
  /requires more (system )?memory|(out ?of ?(device ?)?|not enough |insufficient )memory|(unable|failed) to allocate|cannot be allocated|malloc failed/i

const THINK: Record<Effort, string | false> = {
  none: false,
  minimal: 'low',
  low: 'low',
  medium: 'medium',
  high: 'high',
  xhigh: 'high',
  max: 'high',
}

export const tagsSchema = z.object({
  models: z.array(z.object({ name: z.string(), size: z.number().catch(0) })),
})

/** Ollama's own routes are beside its `/v1`. */
export function ollamaPath(basePath: string, route: string): string {
  return `${basePath.replace(/(\/v1|\/api)?\/?$/, '')}/api/${route}`
}

/** Ollama's own protocol. Unlike its compatible ones, it takes a context size and can refuse what does not fit. */
export const ollamaAdapter: ProtocolAdapter<OllamaQuirks> = {
  // An address does not tell. `KnownModel` chooses it from what the server answers.
  isDefaultAt: () => false,
  async send(request, target, onDelta, stop) {
    const { connection, limits } = target
    const body = JSON.stringify(await buildBody(request, target))
    const open = (until: AbortSignal): AsyncIterable<unknown> =>
      new Exchange(connection).stream(
        async (send, signal) =>
          parseLines(await call(connection, send, 'chat', { method: 'POST', body, signal })),
        until,
        'raw',
      )
    try {
      return await readStream(open, new OllamaAssembler(onDelta), stop)
    } catch (error) {
      if (!(error instanceof RequestError)) throw error
      const { kind, message, details } = error
      // Ollama sends this as a server error, but waiting does not help.
      if (OUT_OF_MEMORY.test(message)) throw new RequestError('rejected', message, details)
      if (kind === 'overflow' && limits.contextWindow) {
        // The refusal may name no size. Then the prompt had at least as many tokens as the context.
        details.contextWindow ??= limits.contextWindow
        details.promptTokens ??= details.contextWindow
      }
      throw error
    }
  },
  async listModels(connection) {
    const body = await new Exchange(connection).read((send, signal) =>
      call(connection, send, 'tags', { signal }),
    )
    const tags = tagsSchema.safeParse(parseJson(body))
    if (!tags.success) throw classifyUnexpectedBody(body, 'a list of models')
    return tags.data.models.map(({ name }) => name)
  },
  adapt: (refusal, _request, quirks) =>
    matchQuirk<OllamaQuirks>({ noLevels: /think value/ }, quirks, refusal),
  suggestProtocol: () => null,
}

function call(
  { endpoint }: Connection,
  send: typeof fetch,
  route: string,
  init: RequestInit,
): Promise<Response> {
  const url = new URL(endpoint.baseUrl)
  url.pathname = ollamaPath(url.pathname, route)
  const credentials: Record<string, string> = endpoint.key ? { authorization: `Bearer ${endpoint.key}` } : {}
  return send(url.href, { ...init, headers: { 'content-type': 'application/json', ...credentials } })
}

async function buildBody(request: ModelRequest, target: RequestTarget<OllamaQuirks>): Promise<object> {
  const { model, limits, quirks } = target
  const messages = await wireMessages(request.messages, target)
  if (request.system.trim()) messages.unshift({ role: 'system', content: request.system })
  const tools = request.tools.map(({ name, description, parameters }) => ({
    type: 'function',
    function: { name, description, parameters },
  }))
  const effort = effortFor(request, quirks)
  return makeWellFormed({
    model,
    messages,
    ...(tools.length > 0 && { tools }),
    ...(effort && { think: quirks.noLevels ? effort !== 'none' : THINK[effort] }),
    options: { num_ctx: limits.contextWindow ?? undefined, num_predict: request.maxOutputTokens },
    // Otherwise Ollama drops the oldest messages, before or during the reply, and says nothing.
    truncate: false,
    shift: false,
    stream: true,
  })
}
