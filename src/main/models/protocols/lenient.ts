import { z } from 'zod'

/** A field that a server may leave out, set to null or fill with something else, at no cost to the rest. */
export function maybe<Schema extends z.ZodType>(schema: Schema): z.ZodCatch<z.ZodOptional<Schema>> {
  return schema.optional().catch(undefined)
}

export const maybeText = maybe(z.string())
export const maybeNumber = maybe(z.number())

/** A list of models. Together sends a bare array, and Ollama sends `null` when it has none. */
export function modelListSchema<Entry>(entry: z.ZodType<Entry>): z.ZodType<Entry[]> {
  const entries = z.array(entry)
  return z.union([entries, z.object({ data: entries.nullable() }).transform(({ data }) => data ?? [])])
}
