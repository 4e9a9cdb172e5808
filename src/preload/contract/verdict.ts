import { z } from 'zod'
import { CHECK_KINDS } from './checks'

export const checkRunSchema = z.object({
  kind: z.enum(CHECK_KINDS),
  command: z.string(),
  cwd: z.string(),
  /** `unknown`: the check was cut short, stopped or left running, or could not be started. */
  outcome: z.enum(['passed', 'failed', 'unknown']),
  exitCode: z.number().nullable(),
  /** The failure is that of a line with several parts. */
  isShared: z.boolean(),
  /** Files changed after it ran. */
  stale: z.boolean(),
  /** Absent for a check that the agent ran. */
  runBy: z.literal('coppice').optional(),
  /** The fingerprint of the files that the check ran on. */
  files: z.string().optional(),
  /** The fingerprint before the check, where it differs only by the check's own `outputs`. */
  filesBefore: z.string().optional(),
  /** The absolute paths of the logs and reports that the check wrote. */
  outputs: z.array(z.string()).optional(),
  /** The check both passed and failed on the same files. */
  isFlaky: z.boolean().optional(),
  /** The check ran in a folder outside the project, so it says nothing about the project's files. */
  isOutside: z.boolean().optional(),
  /** The output says that no test ran. */
  ranNoTests: z.boolean().optional(),
})
export type CheckRun = z.infer<typeof checkRunSchema>

/** Paths are relative to the project, with `/`. A file that lost one of its tests counts as `removed`. */
export const testChangeSchema = z.object({
  path: z.string(),
  change: z.enum(['added', 'changed', 'skipped', 'removed']),
  /** The titles of the tests concerned, where they are known. */
  tests: z.array(z.string()),
})
export type TestChange = z.infer<typeof testChangeSchema>

/** A check's result in a scratch copy. With `unchecked`, `output` says why no copy could be made or run. */
export const scratchResultSchema = z.object({
  command: z.string(),
  outcome: z.enum(['passed', 'failed', 'flaky', 'unchecked']),
  exitCode: z.number().nullable(),
  /** An excerpt, without keys. */
  output: z.string(),
})
export type ScratchResult = z.infer<typeof scratchResultSchema>

/** What the work did to the tests and checks that judge it. */
export const auditSchema = z.object({
  tests: z.array(testChangeSchema),
  /** The checks' own scripts and configuration that were edited. */
  checkFiles: z.array(z.string()),
  /** The tests and checks as they were, run on the code as it is. */
  oldTests: scratchResultSchema.optional(),
  /** The new tests, run on the code as it was. */
  newTests: scratchResultSchema.optional(),
  /** The new tests failed on the old code, but so did the old tests. */
  wasFailing: z.boolean().optional(),
  /** The work with only the removed and skipped tests and the weakened checks put back. */
  restored: scratchResultSchema.optional(),
  /** The user has accepted these changes. */
  accepted: z.boolean().optional(),
})
export type Audit = z.infer<typeof auditSchema>

/** For the final files. Only `passed` is shown in green. */
export const verdictStatusSchema = z.enum(['passed', 'failed', 'unchecked'])
export type VerdictStatus = z.infer<typeof verdictStatusSchema>

/** What Coppice has seen of a piece of work. It follows from the log, and never from the model's words. */
export interface Verdict {
  status: VerdictStatus
  /** The latest run of each check. */
  checks: CheckRun[]
  audit?: Audit
  /** The project's checks that have no run among `checks`. */
  missing?: string[]
}
