import { readFile } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import { CommandError } from '#contract/errors'
import { mergeGoalSchema, methodSchema, sideSchema } from '#contract/merging'
import { unlessMissing } from '../system/errors'
import { writePrivateFile } from '../system/fs/private-files'
import { sha256 } from '../system/storage/blobs'
import { exists } from '../worktrees/files'
import type { MergeContext } from './merge-context'

const entrySchema = z.object({ mode: z.string(), id: z.string() }).nullable()
const conflictSchema = z.object({
  path: z.string(),
  isText: z.boolean(),
  own: entrySchema,
  base: entrySchema,
  chosen: sideSchema.nullable(),
})
export type RecordedConflict = z.infer<typeof conflictSchema>

const copySchema = z.object({ path: z.string(), existed: z.boolean() })
/** An abort keeps the files that the merge did not write, and loses the changes to those that it did. */
const laterSchema = z.object({ kept: z.array(z.string()), lost: z.array(z.string()) })
export type LaterWork = z.infer<typeof laterSchema>

/** A merge that is under way in a worktree, and how things were before it. */
export const recordSchema = z.object({
  version: z.literal(1),
  top: z.string(),
  goal: mergeGoalSchema,
  method: methodSchema,
  head: z.string(),
  branch: z.string().nullable(),
  baseCommit: z.string(),
  /** The merged commit, once the worktree is at it. */
  result: z.string().optional(),
  /** The trees of the commits that the merge is to make. A crash can come before one of them is noted. */
  planned: z.array(z.string()).optional(),
  /** The copy of each file that existed is named by its position in this list. */
  files: z.array(copySchema),
  /** These paths stay out of every commit and clean-up, even where the merge changes the ignore rules. */
  ignored: z.array(z.string()),
  /** `null` unless the merge waits for conflicts to be resolved. */
  conflicts: z.array(conflictSchema).nullable(),
  /** The trees of the files on disk when the merge began, and when it last stopped at conflicts. */
  start: z.string().optional(),
  stop: z.string().optional(),
  /** From the earlier stops of a rebase. */
  later: laterSchema.optional(),
  submodules: z
    .array(z.object({ path: z.string(), commit: z.string(), branch: z.string().nullable() }))
    .optional(),
  /** Files in the base's checkout that were replaced so that the base could move. */
  originals: z
    .object({
      top: z.string(),
      files: z.array(copySchema.extend({ staged: z.string(), landing: z.string() })),
    })
    .optional(),
})
export type MergeRecord = z.infer<typeof recordSchema>

type RecordLocation = { top: string; services: Pick<MergeContext['services'], 'storage'> }

export function recordFolder({ top, services }: RecordLocation): string {
  return services.storage.own('merges', sha256(top).slice(0, 16))
}

export function recordFile(context: RecordLocation): string {
  return path.join(recordFolder(context), 'merge.json')
}

/** Where the record keeps its copy of a file. */
export function locateCopy(context: RecordLocation, name: number | string): string {
  return path.join(recordFolder(context), `${name}`)
}

/** A record that cannot be parsed stays where it is, since the files beside it may be the only copies. */
export async function readRecord(context: MergeContext): Promise<MergeRecord | null> {
  const file = recordFile(context)
  const text = await unlessMissing(readFile(file, 'utf8'))
  try {
    return text === null ? null : recordSchema.parse(JSON.parse(text))
  } catch {
    throw new CommandError('merge-unreadable', file)
  }
}

export function hasRecord(context: RecordLocation): Promise<boolean> {
  return exists(recordFile(context))
}

export function writeRecord(context: MergeContext, record: MergeRecord): Promise<void> {
  return writePrivateFile(recordFile(context), `${JSON.stringify(record)}\n`)
}
