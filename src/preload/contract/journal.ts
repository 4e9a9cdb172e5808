import { z } from 'zod'
import { hashSchema } from './messages'

/** What is at a path. A link's hash is that of its target text. `null` stands for "nothing". */
export const fileStateSchema = z
  .discriminatedUnion('kind', [
    z.object({ kind: z.literal('file'), hash: hashSchema, mode: z.number().int() }),
    z.object({ kind: z.literal('link'), hash: hashSchema }),
    z.object({ kind: z.literal('folder'), mode: z.number().int() }),
  ])
  .nullable()
export type FileState = z.infer<typeof fileStateSchema>

/**
 * Why a change may not be the call's own: another session was at work, a background job was running,
 * git moved HEAD over the same file, or the file came from somewhere that is not recorded. `stash`: it came
 * out of a stash that is gone, so reverting it would leave that work nowhere. `user`: the command does not
 * account for it, so the user may have made it meanwhile.
 */
const uncertaintySchema = z.enum(['session', 'job', 'git', 'moved-in', 'stash', 'user'])
export type Uncertainty = z.infer<typeof uncertaintySchema>

/** One absolute path, with no link among its folders, as it was before and after. */
export const transitionSchema = z.object({
  path: z.string(),
  before: fileStateSchema,
  after: fileStateSchema,
})
export type Transition = z.infer<typeof transitionSchema>

export const fileChangeSchema = transitionSchema.extend({ uncertain: uncertaintySchema.optional() })
export type FileChange = z.infer<typeof fileChangeSchema>

/** Something that a command may have changed and that undo cannot bring back. */
export const gapSchema = z.object({
  reason: z.enum([
    // About one absolute path.
    'large',
    'unreadable',
    'ignored-folder',
    // A `.git` came, went or moved.
    'repository',
    // About the whole command.
    'home-folder',
    'too-many-files',
    'no-space',
    'failed',
    'interrupted',
  ]),
  path: z.string().optional(),
  detail: z.string().optional(),
  /** Unrecorded data went away, so a file made in the same turn may be all that is left of it. */
  lost: z.boolean().optional(),
})
export type Gap = z.infer<typeof gapSchema>

/** Whether a gap stands for data that is gone, or for a whole command whose changes are not known. */
export function isLoss({ lost, path, reason }: Gap): boolean {
  return lost === true || (path === undefined && reason !== 'interrupted')
}

export function hashIn(state: FileState): string | undefined {
  return state && state.kind !== 'folder' ? state.hash : undefined
}

export function modeIn(state: FileState): number | undefined {
  return state && state.kind !== 'link' ? state.mode : undefined
}

export function isSameState(one: FileState, other: FileState): boolean {
  return one?.kind === other?.kind && hashIn(one) === hashIn(other) && modeIn(one) === modeIn(other)
}

/** Folders are recorded so that undo can make and remove them, but are not listed as changed files. */
export function isFolderOnly({ before, after }: Transition): boolean {
  return hashIn(before) === undefined && hashIn(after) === undefined
}
