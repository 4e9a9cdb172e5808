import { z } from 'zod'
import { parseJson } from '#contract/json'
import { presetAt } from '#contract/providers'
import { unexpectedBodyFault } from '../request/classify'
import type { Endpoint } from '../profiles/endpoint'
import { Exchange } from '../request/exchange'
import { listOf, maybeText } from '../protocols/lenient'

const IDLE_MS = 15_000

const listSchema = listOf(z.object({ id: maybeText }))

/** Anthropic's list belongs to its own API, and not to the compatible one. */
function withAnthropicHeaders(send: typeof fetch, key: string): typeof fetch {
  const headers = { 'x-api-key': key, 'anthropic-version': '2023-06-01' }
  return (url, init) => send(url, { ...init, headers, redirect: 'error' })
}

/** The ids of an endpoint's models, sorted. Someone is waiting for the list, so there are no retries. */
export async function listModels(endpoint: Endpoint, send: typeof fetch): Promise<string[]> {
  const preset = presetAt(endpoint.baseUrl)?.id
  const sendAs = preset === 'anthropic' ? withAnthropicHeaders(send, endpoint.key) : send
  const body = await new Exchange({ endpoint, fetch: sendAs, idleMs: IDLE_MS }).get('/models')
  const list = listSchema.safeParse(parseJson(body))
  if (!list.success) throw unexpectedBodyFault(body, 'a list of models')
  const ids = list.data.flatMap(({ id }) => id || [])
  return [...new Set(preset === 'gemini' ? ids.map((id) => id.replace(/^models\//, '')) : ids)].sort()
}
