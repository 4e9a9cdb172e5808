import { z } from 'zod'

/** What git's index or a commit has for a path, as `MODE OBJECT`. `null` stands for "nothing". */
const indexEntrySchema = z
  .string()
  .regex(/^\d{6} [0-9a-f]{40,64}$/)
  .nullable()
export type IndexEntry = z.infer<typeof indexEntrySchema>

/** A change to one entry of the index. The path is relative to the top of the repository. */
export const stagedChangeSchema = z.object({
  name: z.string(),
  before: indexEntrySchema,
  after: indexEntrySchema,
  /** What HEAD had then. Once HEAD has something else, the change has been committed or overtaken. */
  committed: indexEntrySchema,
})
export type StagedChange = z.infer<typeof stagedChangeSchema>
