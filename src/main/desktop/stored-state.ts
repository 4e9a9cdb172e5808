import { z } from 'zod'
import { preferencesSchema } from '#contract/app-state'
import { VersionedJsonFile } from '../system/storage/versioned-json'
import { placementSchema } from './placement'

const storedStateSchema = z.object({
  version: z.literal(1),
  /** Only a worktree's tab has an `origin`: its project folder. */
  tabs: z.array(
    z.object({ root: z.string(), sessionId: z.string().nullable(), origin: z.string().optional() }),
  ),
  activeRoot: z.string().nullable(),
  /** Newest first. */
  recent: z.array(z.string()),
  preferences: preferencesSchema,
  /** One that makes no sense is not worth losing the tabs over. */
  placement: placementSchema.optional().catch(undefined),
})

/** What the window remembers from one start to the next. */
export type StoredState = z.infer<typeof storedStateSchema>

export const firstState: StoredState = {
  version: 1,
  tabs: [],
  activeRoot: null,
  recent: [],
  preferences: { theme: 'system', language: 'system' },
}

export function storedStateFile(
  file: string,
  onSetAside: (file: string) => void,
): VersionedJsonFile<StoredState> {
  return new VersionedJsonFile({ file, schema: storedStateSchema, empty: firstState, onSetAside })
}
