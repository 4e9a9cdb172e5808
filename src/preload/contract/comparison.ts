import { z } from 'zod'
import { imagePartSchema } from './messages'
import { viewportSchema } from './preview'

/** A page against a design. */
export const comparisonSchema = z.object({
  /** The share of pixels that differ. */
  percent: z.number(),
  url: z.string(),
  viewport: viewportSchema,
  design: imagePartSchema,
  result: imagePartSchema,
  difference: imagePartSchema,
})
export type Comparison = z.infer<typeof comparisonSchema>
