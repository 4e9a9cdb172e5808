import type { ClientOptions, OpenAI } from 'openai'
import { z } from 'zod'
import { parseJson } from '#contract/json'
import { presetAt } from '#contract/providers'
import { type Endpoint, providerAt } from '../profiles/endpoint'
import { classifyEmbeddedError, classifyUnexpectedBody } from '../request/classify'
import { type Connection, Exchange } from '../request/exchange'
import { maybeText, modelListSchema } from './lenient'
import { withoutVariable } from './without-variable'

/** Streams one request through the `openai` SDK, for the adapters that use it. */
export async function* streamOpenAi(
  connection: Connection,
  open: (client: OpenAI, signal: AbortSignal) => Promise<AsyncIterable<unknown>>,
  stop: AbortSignal,
): AsyncGenerator<unknown, void> {
  try {
    yield* new Exchange(connection).stream(
      async (send, signal) => open(await createClient(connection.endpoint, send), signal),
      stop,
    )
  } catch (error) {
    // Checked by shape, since importing the SDK's error class would load the SDK at start-up.
    throw error instanceof Error && 'error' in error && error.error
      ? classifyEmbeddedError(error.error)
      : error
  }
}

/** A client that takes nothing from the environment, which may hold another provider's credentials. */
async function createClient(endpoint: Endpoint, send: typeof fetch): Promise<OpenAI> {
  const sdk = await import('openai')
  return withoutVariable(
    'OPENAI_CUSTOM_HEADERS',
    () =>
      new sdk.OpenAI({
        baseURL: endpoint.baseUrl,
        // The SDK insists on a key even where the header is left out.
        apiKey: endpoint.key || 'none',
        ...credentialsFor(endpoint),
        adminAPIKey: null,
        organization: null,
        project: null,
        webhookSecret: null,
        logLevel: 'off',
        maxRetries: 0,
        // `Exchange` has the time limits. This is the longest that a timer can wait.
        timeout: 2 ** 31 - 1,
        fetch: send,
      }),
  )
}

export function openAiKeyHeaders({ baseUrl, key }: Endpoint): Record<string, string | null> {
  if (!key) return { authorization: null }
  // Azure takes an Entra token, which is a JWT, as a bearer token, and a key in a header of its own.
  const isAzureKey = providerAt(baseUrl) === 'azure' && !key.startsWith('eyJ')
  return isAzureKey ? { authorization: null, 'api-key': key } : { authorization: `Bearer ${key}` }
}

function credentialsFor(endpoint: Endpoint): Pick<ClientOptions, 'defaultHeaders' | 'fetchOptions'> {
  const defaultHeaders = openAiKeyHeaders(endpoint)
  // A redirect would carry Azure's header to another host.
  return { defaultHeaders, fetchOptions: 'api-key' in defaultHeaders ? { redirect: 'manual' } : undefined }
}

const listSchema = modelListSchema(z.object({ id: maybeText }))

/** Anthropic's list belongs to its own API, and not to the compatible one. */
function withAnthropicHeaders(send: typeof fetch, key: string): typeof fetch {
  const headers = { 'x-api-key': key, 'anthropic-version': '2023-06-01' }
  return (url, init) => send(url, { ...init, headers, redirect: 'error' })
}

export async function listOpenAiModels(connection: Connection): Promise<string[]> {
  const { endpoint } = connection
  const preset = presetAt(endpoint.baseUrl)?.id
  const body = await new Exchange(connection).read(async (send, signal) => {
    const sendAs = preset === 'anthropic' ? withAnthropicHeaders(send, endpoint.key) : send
    const client = await createClient(endpoint, sendAs)
    return client.get('/models', { signal }).asResponse()
  })
  const list = listSchema.safeParse(parseJson(body))
  if (!list.success) throw classifyUnexpectedBody(body, 'a list of models')
  const ids = list.data.flatMap(({ id }) => id || [])
  return preset === 'gemini' ? ids.map((id) => id.replace(/^models\//, '')) : ids
}
