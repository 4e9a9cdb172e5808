import { z } from 'zod'
import { imagePartSchema } from './messages'
import { viewportSchema } from './preview'

/** A page against a design. The optional fields are absent in older logs. */
export const comparisonSchema = z.object({
  /** The share of pixels that differ. */
  percent: z.number(),
  /** How many regions really differ. Only 0 is a match. */
  regionCount: z.number().optional(),
  /** The design's file, or else its number among the user's images. */
  designName: z.union([z.string(), z.number()]).optional(),
  /** The fingerprint of the project's files. */
  files: z.string().optional(),
  url: z.string(),
  viewport: viewportSchema,
  design: imagePartSchema,
  result: imagePartSchema,
  difference: imagePartSchema,
})
export type Comparison = z.infer<typeof comparisonSchema>

/** A page that a turn has changed. */
export const pageChangeSchema = z.object({ url: z.string(), before: imagePartSchema, after: imagePartSchema })
export type PageChange = z.infer<typeof pageChangeSchema>
