import type { ClientOptions, OpenAI } from 'openai'
import type { Endpoint } from '../profiles/endpoint'
import { providerAt } from '../profiles/hosts'

/** A client that takes nothing from the environment, which may hold another provider's credentials. */
export async function createClient(endpoint: Endpoint, send: typeof fetch): Promise<OpenAI> {
  const sdk = await import('openai')

  // No option turns this variable off, and a malformed value makes the constructor throw.
  const customHeaders = process.env.OPENAI_CUSTOM_HEADERS
  if (customHeaders !== undefined) delete process.env.OPENAI_CUSTOM_HEADERS
  try {
    return new sdk.OpenAI({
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
      // The exchange keeps the time. This is the longest that a timer can wait.
      timeout: 2 ** 31 - 1,
      fetch: send,
    })
  } finally {
    if (customHeaders !== undefined) process.env.OPENAI_CUSTOM_HEADERS = customHeaders
  }
}

function credentialsFor({ baseUrl, key }: Endpoint): Pick<ClientOptions, 'defaultHeaders' | 'fetchOptions'> {
  if (!key) return { defaultHeaders: { Authorization: null } }
  // Azure takes an Entra token, which is a JWT, as a bearer token, and a key in a header of its own.
  if (providerAt(baseUrl) !== 'azure' || key.startsWith('eyJ')) return {}
  // A redirect would carry that header to another host.
  return { defaultHeaders: { Authorization: null, 'api-key': key }, fetchOptions: { redirect: 'manual' } }
}
