import { z } from 'zod'
import type { Reply } from '#contract/messages'

/** Nothing is stored on the server, so an item without its encrypted content cannot be sent back. */
export const reasoningItemSchema = z.looseObject({
  type: z.literal('reasoning'),
  encrypted_content: z.string().min(1),
})

/** `before` is the reply's text, or the position of one of its calls. */
const placedSchema = z.object({ item: reasoningItemSchema, before: z.union([z.literal('text'), z.number()]) })
export type PlacedReasoning = z.infer<typeof placedSchema>

const storedSchema = z.array(placedSchema).catch([])

export function reasoningItemsOf({ opaque }: Reply): PlacedReasoning[] {
  return opaque?.reasoning_items ? storedSchema.parse(opaque.reasoning_items) : []
}
