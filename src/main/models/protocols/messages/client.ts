import type { Anthropic } from '@anthropic-ai/sdk'
import { z } from 'zod'
import { parseJson } from '#contract/json'
import { type Endpoint, providerAt } from '../../profiles/endpoint'
import { classifyUnexpectedBody } from '../../request/classify'
import { type Connection, Exchange } from '../../request/exchange'
import { RequestError } from '../../request/request-error'
import { maybe, maybeText, modelListSchema } from '../lenient'
import { withoutVariable } from '../without-variable'

/** Streams one request. The SDK's own stream would drop the events that a server sends without a name. */
export function streamMessages(
  connection: Connection,
  body: Anthropic.MessageCreateParamsStreaming,
  stop: AbortSignal,
): AsyncIterable<unknown> {
  return new Exchange(connection).stream(async (send, signal) => {
    const client = await createClient(connection.endpoint, send)
    // `messages.create` would print to the console about old models.
    return parseEvents(await client.post('/v1/messages', { body, signal, stream: true }).asResponse())
  }, stop)
}

async function* parseEvents(response: Response): AsyncGenerator<unknown, void> {
  const { Stream } = await import('@anthropic-ai/sdk/core/streaming')
  for await (const { event, data } of Stream.rawEvents(response)) {
    if (event === 'error') yield { type: 'error', error: data }
    else if (event !== 'ping' && data !== '[DONE]') yield { type: event, ...JSON.parse(data) }
  }
}

/** Gateways, and older models on Bedrock, do not know the SDK's version. The requests are valid in both. */
const OLDER_VERSION = { 'anthropic-version': '2023-06-01' }

/** A client that takes nothing from the environment or from files, which may hold other credentials. */
async function createClient(endpoint: Endpoint, send: typeof fetch): Promise<Anthropic> {
  const sdk = await import('@anthropic-ai/sdk')
  const { origin, pathname, searchParams } = new URL(endpoint.baseUrl)
  const options = {
    baseURL: origin + pathname.replace(/(\/v1)?\/?$/, ''),
    defaultQuery: Object.fromEntries(searchParams),
    // Without a key the SDK would look for one.
    apiKey: 'none',
    defaultHeaders: {
      ...messagesKeyHeaders(endpoint),
      ...(providerAt(origin) !== 'anthropic' && OLDER_VERSION),
    },
    // A redirect would carry `x-api-key` to another host.
    fetchOptions: { redirect: 'manual' },
    webhookKey: null,
    openTelemetry: false,
    logLevel: 'off',
    maxRetries: 0,
    // `Exchange` has the time limits. This is the longest that a timer can wait.
    timeout: 2 ** 31 - 1,
    streamIdleTimeout: null,
    fetch: send,
  } as const
  return withoutVariable('ANTHROPIC_CUSTOM_HEADERS', () => new sdk.Anthropic(options))
}

/** Other servers read one header or the other, so they get both. */
export function messagesKeyHeaders({ baseUrl, key }: Endpoint): Record<string, string | null> {
  const provider = providerAt(baseUrl)
  // Azure takes an Entra token, which is a JWT, as a bearer token, and a key in the other header.
  const isAzureKey = provider === 'azure' && !key.startsWith('eyJ')
  const isBearerOnly = provider === 'anthropic' || (provider === 'azure' && !isAzureKey)
  return {
    authorization: key && !isAzureKey ? `Bearer ${key}` : null,
    'x-api-key': key && !isBearerOnly ? key : null,
  }
}

const listSchema = modelListSchema(z.object({ id: maybeText }))
const pageSchema = z.object({ has_more: maybe(z.boolean()) })
const MAX_PAGES = 20

export function withoutAnthropicPath(address: string): string {
  return address.replace(/(?<!\/)\/anthropic(\/v1)?$/, '')
}

/** Several providers list their models only beside their Anthropic-style address. */
export async function listMessagesModels(connection: Connection): Promise<string[]> {
  try {
    return await listPages(connection)
  } catch (error) {
    const { endpoint } = connection
    const baseUrl = withoutAnthropicPath(endpoint.baseUrl)
    const lacksRoute = error instanceof RequestError && ['not-found', 'not-a-model'].includes(error.kind)
    if (!lacksRoute || baseUrl === endpoint.baseUrl) throw error
    return listPages({ ...connection, endpoint: { ...endpoint, baseUrl } })
  }
}

async function listPages(connection: Connection): Promise<string[]> {
  const ids = new Set<string>()
  for (let page = 0; page < MAX_PAGES; page++) {
    const query = { limit: 1000, after_id: [...ids].at(-1) }
    const body = await new Exchange(connection).read(async (send, signal) =>
      (await createClient(connection.endpoint, send)).get('/v1/models', { query, signal }).asResponse(),
    )
    const json = parseJson(body)
    const list = listSchema.safeParse(json)
    if (!list.success) throw classifyUnexpectedBody(body, 'a list of models')
    const known = ids.size
    for (const { id } of list.data) if (id) ids.add(id)
    if (ids.size === known || !pageSchema.safeParse(json).data?.has_more) break
  }
  return [...ids]
}
