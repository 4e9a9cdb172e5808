import { z } from 'zod'
import { maybe, maybeNumber, maybeText } from '../lenient'

const partsSchema = maybe(z.array(maybe(z.object({ text: maybeText, refusal: maybeText }))))

export const itemSchema = z
  .object({
    type: maybeText,
    id: maybeText,
    status: maybeText,
    phase: maybeText,
    call_id: maybeText,
    name: maybeText,
    arguments: z.unknown().optional(),
    content: partsSchema,
    summary: partsSchema,
  })
  .partial()
  .catch({})
export type Item = z.infer<typeof itemSchema>

const responseSchema = z.object({
  status: maybeText,
  error: z.unknown().optional(),
  incomplete_details: maybe(z.object({ reason: maybeText })),
  output: maybe(z.array(z.unknown())),
  usage: maybe(
    z.object({
      input_tokens: maybeNumber,
      output_tokens: maybeNumber,
      input_tokens_details: maybe(z.object({ cached_tokens: maybeNumber })),
    }),
  ),
})
export type Ending = Partial<z.infer<typeof responseSchema>>

/** Accepts anything. Items stay as they came, since reasoning has to go back whole. */
export const eventSchema = z
  .object({
    type: maybeText,
    output_index: maybeNumber,
    item_id: maybeText,
    summary_index: maybeNumber,
    delta: maybeText,
    arguments: maybeText,
    item: z.unknown(),
    response: maybe(responseSchema),
  })
  .partial()
  .catch({})
export type WireEvent = z.infer<typeof eventSchema>
