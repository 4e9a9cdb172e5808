import { z } from 'zod'
import { maybe, maybeNumber, maybeText } from '../lenient'

const recordSchema = z.record(z.string(), z.unknown())

const usageSchema = z.object({
  prompt_tokens: maybeNumber,
  completion_tokens: maybeNumber,
  prompt_tokens_details: maybe(z.object({ cached_tokens: maybeNumber })),
  // Kimi's and DeepSeek's names for the same count.
  cached_tokens: maybeNumber,
  prompt_cache_hit_tokens: maybeNumber,
  /** What OpenRouter charged, in US dollars. */
  cost: maybe(z.number().nonnegative()),
})
export type WireUsage = z.infer<typeof usageSchema>

const fragmentSchema = z.object({
  index: maybeNumber,
  id: maybeText,
  function: maybe(z.object({ name: maybeText, arguments: z.unknown().optional() })),
  extra_content: maybe(recordSchema),
})

/** Mistral sends content as parts, with its reasoning among them. */
const contentPartSchema = z.object({
  text: maybeText,
  thinking: maybe(z.union([z.string(), z.array(z.object({ text: maybeText }))])),
})

const deltaSchema = z.object({
  content: maybe(z.union([z.string(), z.array(maybe(contentPartSchema))])),
  refusal: maybeText,
  reasoning_content: maybeText,
  reasoning: maybeText,
  reasoning_details: maybe(z.array(recordSchema)),
  extra_content: maybe(recordSchema),
  tool_calls: maybe(z.array(maybe(fragmentSchema))),
})
export type WireDelta = z.infer<typeof deltaSchema>

const choiceSchema = z.object({
  delta: maybe(deltaSchema),
  finish_reason: maybeText,
  usage: maybe(usageSchema),
  error: maybe(recordSchema),
})

/** Accepts anything: some server or other leaves out every level. */
export const chunkSchema = z
  .object({ object: maybeText, choices: maybe(z.array(maybe(choiceSchema))), usage: maybe(usageSchema) })
  .catch({ object: undefined, choices: undefined, usage: undefined })
