import { z } from 'zod'
import { unexpectedBodyFault } from './classify'
import type { Endpoint } from './endpoint'
import { Exchange } from './exchange'
import { maybeText, parseJson } from './lenient'

const IDLE_MS = 15_000

const entriesSchema = z.array(z.object({ id: maybeText }))
/** Together sends a bare array, and Ollama sends `null` when it has no models. */
const listSchema = z.union([
  entriesSchema,
  z.object({ data: entriesSchema.nullable() }).transform(({ data }) => data ?? []),
])

/** The ids of an endpoint's models, sorted. Someone is waiting for the list, so there are no retries. */
export async function listModels(endpoint: Endpoint, send: typeof fetch): Promise<string[]> {
  const body = await new Exchange({ endpoint, fetch: send, idleMs: IDLE_MS }).get('/models')
  const list = listSchema.safeParse(parseJson(body))
  if (!list.success) throw unexpectedBodyFault(body, 'a list of models')
  return [...new Set(list.data.flatMap(({ id }) => id || []))].sort()
}
