import { readFile } from 'node:fs/promises'
import path from 'node:path'
import { z } from 'zod'
import { goalSchema, methodSchema, sideSchema } from '#contract/merging'
import { CommandError } from '#contract/errors'
import { sha256 } from '../system/storage/blobs'
import { unlessMissing } from '../system/errors'
import { writePrivateFile } from '../system/fs/private-files'
import { exists } from '../worktrees/files'
import type { Site } from './merge-context'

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
  goal: goalSchema,
  method: methodSchema,
  head: z.string(),
  branch: z.string().nullable(),
  baseCommit: z.string(),
  /** The merged commit, once the worktree is at it. */
  result: z.string().optional(),
  /** The trees of the commits that it is to make. A crash can come before one of them is noted. */
  planned: z.array(z.string()).optional(),
  /** The copy of each that existed is named by its place in this list. */
  files: z.array(copySchema),
  /** They stay out of every commit and clean-up, even where the merge changes the ignore rules. */
  ignored: z.array(z.string()),
  /** `null` unless it waits for them to be resolved. */
  conflicts: z.array(conflictSchema).nullable(),
  /** The trees of the files on disk when it began, and when it last stopped at conflicts. */
  start: z.string().optional(),
  stop: z.string().optional(),
  /** From the earlier stops of a rebase. */
  later: laterSchema.optional(),
  submodules: z
    .array(z.object({ path: z.string(), commit: z.string(), branch: z.string().nullable() }))
    .optional(),
  /** Files beside the base that were replaced so that it could move. */
  originals: z
    .object({
      top: z.string(),
      files: z.array(copySchema.extend({ staged: z.string(), landing: z.string() })),
    })
    .optional(),
})
export type MergeRecord = z.infer<typeof recordSchema>

type Place = { top: string; services: Pick<Site['services'], 'storage'> }

export function recordFolder({ top, services }: Place): string {
  return services.storage.own('merges', sha256(top).slice(0, 16))
}

export function recordFile(site: Place): string {
  return path.join(recordFolder(site), 'merge.json')
}

/** One that cannot be understood stays where it is, since the files beside it may be the only copies. */
export async function readRecord(site: Site): Promise<MergeRecord | null> {
  const file = recordFile(site)
  const text = await unlessMissing(readFile(file, 'utf8'))
  try {
    return text === null ? null : recordSchema.parse(JSON.parse(text))
  } catch {
    throw new CommandError('merge-unreadable', file)
  }
}

export function hasRecord(site: Place): Promise<boolean> {
  return exists(recordFile(site))
}

export function writeRecord(site: Site, record: MergeRecord): Promise<void> {
  return writePrivateFile(recordFile(site), `${JSON.stringify(record)}\n`)
}
