import { z } from 'zod'
import { type Effort, effortSchema } from './messages'

export const MODEL_ALIASES = ['haiku', 'sonnet', 'opus'] as const
export const MIN_CONTEXT_WINDOW = 1000

/** The wire protocols. Each has an adapter in main's `models/protocols/registry.ts`. `path` follows the base URL. */
export const PROTOCOLS = {
  chat: { label: 'Chat Completions', path: '/chat/completions' },
  responses: { label: 'Responses', path: '/responses' },
  messages: { label: 'Anthropic Messages', path: '/messages' },
  ollama: { label: 'Ollama', path: '/api/chat' },
}
export type ProtocolName = keyof typeof PROTOCOLS
export type ProtocolChoice = 'auto' | ProtocolName
export const PROTOCOL_NAMES = Object.keys(PROTOCOLS) as ProtocolName[]

const name = z.string().trim().optional()
const price = z.number().nonnegative().optional()

/** The user's own values for one model. Prices are in US dollars for a million tokens. */
export const overrideSchema = z.object({
  contextWindow: z.number().int().min(MIN_CONTEXT_WINDOW).optional(),
  /** The cap that is sent with every request. */
  maxOutputTokens: z.number().int().positive().optional(),
  vision: z.boolean().optional(),
  inputPrice: price,
  cachedPrice: price,
  writtenPrice: price,
  outputPrice: price,
})
export type Override = z.infer<typeof overrideSchema>

/** A provider's settings beyond its address, key and model. A model of another provider is `PROVIDER::MODEL`. */
export const modelOptionsSchema = z.object({
  protocol: z.enum(['auto', ...PROTOCOL_NAMES]).optional(),
  small: name,
  /** Auto mode's judge. */
  judge: name,
  /** Writes the summaries of compaction. */
  summary: name,
  /** Takes over during an outage. Several, separated by commas, are tried in order. */
  fallback: name,
  /** Ids that the user typed, for a server that does not list them. */
  models: z.array(z.string().trim().min(1)).optional(),
  haiku: name,
  sonnet: name,
  opus: name,
  /** By model id. */
  overrides: z.record(z.string(), overrideSchema).optional(),
})
export type ModelOptions = z.infer<typeof modelOptionsSchema>

export const EFFORT_NAMES = ['auto', ...effortSchema.options] as const

/** `null` for `auto`, and `undefined` for a word that is no effort. */
export function parseEffort(word: string): Effort | null | undefined {
  const name = word.trim().toLowerCase()
  return name === 'auto' ? null : effortSchema.safeParse(name).data
}

export function overrideFor({ overrides = {} }: ModelOptions, model: string): Override {
  return (Object.hasOwn(overrides, model) && overrides[model]) || {}
}

/** The id that a name stands for. An alias that is not mapped, or no name, means the main model. */
export function resolveModel(named: string | null, main: string, options: ModelOptions): string {
  const wanted = stripWindowSuffix(named?.trim() || main)
  const alias = MODEL_ALIASES.find((one) => one === wanted.toLowerCase())
  if (!alias) return wanted
  const isMain = !main || wanted === stripWindowSuffix(main)
  return stripWindowSuffix(options[alias] ?? '') || (isMain ? wanted : resolveModel(null, main, options))
}

/** Claude Code's `[1m]` asks the client for a window of a million tokens, and is no part of the id. */
const WINDOW_SUFFIX = /\[([12])m]$/i

export function stripWindowSuffix(name: string): string {
  return name.replace(WINDOW_SUFFIX, '')
}

export function parseWindowSuffix(name: string): number | undefined {
  return Number(WINDOW_SUFFIX.exec(name)?.[1]) * 1e6 || undefined
}
