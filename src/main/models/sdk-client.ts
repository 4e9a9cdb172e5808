import type { OpenAI } from 'openai'
import type { Endpoint } from './endpoint'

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
      defaultHeaders: endpoint.key ? {} : { Authorization: null },
      adminAPIKey: null,
      organization: null,
      project: null,
      webhookSecret: null,
      logLevel: 'off',
      maxRetries: 0,
      fetch: send,
    })
  } finally {
    if (customHeaders !== undefined) process.env.OPENAI_CUSTOM_HEADERS = customHeaders
  }
}
