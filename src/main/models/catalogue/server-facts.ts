import { z } from 'zod'
import { parseJson } from '#contract/json'
import { MIN_CONTEXT_WINDOW, type Override } from '#contract/model-options'
import { presetAt } from '#contract/providers'
import { type Endpoint, isLocalHost, providerAt } from '../profiles/endpoint'
import { maybe, maybeText, modelListSchema } from '../protocols/lenient'

export interface ModelFacts extends Override {
  maxOutputTokens?: number
}

export type ServerKind = 'ollama' | 'lmstudio' | 'llamacpp' | 'vllm'

export interface Probe {
  endpoint: Endpoint
  fetch: typeof fetch
  signal: AbortSignal
}

const size = maybe(z.number().int().min(MIN_CONTEXT_WINDOW))
/** OpenRouter gives dollars for one token, as text, and -1 where the price varies. */
const price = maybe(
  z
    .string()
    .transform((text) => Number(text) * 1e6)
    .pipe(z.number().nonnegative()),
)

const listedSchema = z.object({
  id: maybeText,
  owned_by: maybeText,
  context_length: size,
  context_window: size,
  max_model_len: size,
  max_input_tokens: size,
  max_output_tokens: size,
  max_tokens: size,
  loaded_context_length: size,
  top_provider: maybe(z.object({ max_completion_tokens: size })),
  architecture: maybe(z.object({ input_modalities: z.array(z.string()) })),
  pricing: maybe(
    z.object({ prompt: price, completion: price, input_cache_read: price, input_cache_write: price }),
  ),
})
export type Listed = z.infer<typeof listedSchema>
const listSchema = modelListSchema(listedSchema)

const llamaSchema = z.object({
  default_generation_settings: maybe(z.object({ n_ctx: size })),
  modalities: maybe(z.object({ vision: z.boolean() })),
})

const KIND_BY_OWNER = new Map<string | undefined, ServerKind>([
  ['library', 'ollama'],
  ['organization_owner', 'lmstudio'],
  ['llamacpp', 'llamacpp'],
  ['vllm', 'vllm'],
])

/** `undefined` for any failure: many servers lack these routes or are not running, and the facts are optional. */
export async function fetchOptional<Value>(
  { endpoint, fetch: send, signal }: Probe,
  route: (basePath: string) => string,
  schema: z.ZodType<Value>,
  posted?: object,
): Promise<Value | undefined> {
  const url = new URL(endpoint.baseUrl)
  url.pathname = route(url.pathname.replace(/\/$/, ''))
  const headers: Record<string, string> = endpoint.key ? { authorization: `Bearer ${endpoint.key}` } : {}
  if (providerAt(url.href) === 'anthropic') headers['anthropic-version'] = '2023-06-01'
  if (posted) headers['content-type'] = 'application/json'
  const post = posted && { method: 'POST', body: JSON.stringify(posted) }
  try {
    const response = await send(url.href, { ...post, headers, signal, redirect: 'error' })
    const body = await response.text()
    return response.ok ? schema.safeParse(parseJson(body)).data : undefined
  } catch {
    return undefined
  }
}

function besideV1(route: string): (basePath: string) => string {
  return (basePath) => basePath.replace(/\/v1$/, '') + route
}

export function fetchModelList(probe: Probe): Promise<Listed[] | undefined> {
  return fetchOptional(probe, (basePath) => `${basePath}/models`, listSchema)
}

/** Ports 8000 and 8080 are too common to tell anything. */
export function detectServerKind(baseUrl: string, list: readonly Listed[]): ServerKind | undefined {
  const byOwner = list.map(({ owned_by }) => KIND_BY_OWNER.get(owned_by)).find(Boolean)
  const byPort = presetAt(baseUrl)?.id
  return byOwner ?? (byPort === 'ollama' || byPort === 'lmstudio' ? byPort : undefined)
}

/** Ollama names the uploader as the owner of a model from elsewhere, but gives every id a tag. It has no list at its root. */
export function mayBeOllama(baseUrl: string, list: readonly Listed[] | undefined): boolean {
  if (list) return list.length > 0 && list.every(({ id, owned_by }) => owned_by && id?.includes(':'))
  const { hostname, pathname } = new URL(baseUrl)
  return isLocalHost(hostname) && /^\/(api)?$/.test(pathname)
}

export function readListedFacts(list: readonly Listed[], model: string): ModelFacts {
  const entry = list.find(({ id }) => id === model)
  if (!entry) return {}
  return {
    contextWindow:
      entry.loaded_context_length ??
      entry.max_model_len ??
      entry.context_length ??
      entry.context_window ??
      entry.max_input_tokens,
    // Alone, `max_tokens` may mean the window.
    maxOutputTokens:
      entry.top_provider?.max_completion_tokens ??
      entry.max_output_tokens ??
      (entry.max_input_tokens && entry.max_tokens),
    vision: entry.architecture?.input_modalities.includes('image'),
    inputPrice: entry.pricing?.prompt,
    cachedPrice: entry.pricing?.input_cache_read,
    writtenPrice: entry.pricing?.input_cache_write,
    outputPrice: entry.pricing?.completion,
  }
}

/** The window that a local server has loaded the model with, which is often far below the model's maximum. */
export async function fetchLoadedFacts(probe: Probe, kind: ServerKind, model: string): Promise<ModelFacts> {
  switch (kind) {
    case 'lmstudio': {
      const list = await fetchOptional(probe, besideV1('/api/v0/models'), listSchema)
      return { contextWindow: list?.find(({ id }) => id === model)?.loaded_context_length }
    }
    case 'llamacpp': {
      const props = await fetchOptional(probe, besideV1('/props'), llamaSchema)
      return { contextWindow: props?.default_generation_settings?.n_ctx, vision: props?.modalities?.vision }
    }
    case 'ollama':
    case 'vllm':
      return {}
  }
}
