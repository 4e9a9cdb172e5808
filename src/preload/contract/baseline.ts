// "Was it already failing?": a failed check, run in scratch copies of earlier files.
import { z } from 'zod'
import { command, session } from './command'
import { scratchResultSchema } from './verdict'

/** The call after which the check began to fail. Undo it with the restore target `{ kind: 'call', call: callId }`. */
const breakingStepSchema = z.object({
  callId: z.string(),
  /** As the call's row shows them. Both are empty for the changes of a hook or of a check. */
  tool: z.string(),
  subject: z.string(),
  /** Relative to the project. */
  files: z.array(z.string()),
})
export type BreakingStep = z.infer<typeof breakingStepSchema>

export const baselineSchema = z.object({
  command: z.string(),
  /**
   * `old`: it failed before the turn too. `new`: it passed then. `not-failing`: it passes in a copy of the present
   * files. `flaky`: it failed and passed on the same files.
   */
  finding: z.enum(['old', 'new', 'not-failing', 'flaky', 'unchecked']),
  /** The run that the finding rests on: that on the earlier files, if it came to that. With `unchecked`, its output says why. */
  result: scratchResultSchema,
  /** With `old`: the tests that fail now and did not then. `step` and `obstacle` are then about those. */
  newFailures: z.array(z.string()).optional(),
  /** With `new`. Absent where no recorded step explains the failure, as after an edit by the user. */
  step: breakingStepSchema.optional(),
  /** With `new` and no `step`: the flaky or unchecked run that ended the search, if one did. */
  obstacle: scratchResultSchema.optional(),
})
export type Baseline = z.infer<typeof baselineSchema>

export interface BaselineProgress {
  /** Which files the check is running on: the present ones, those before the turn, or those after a step. */
  phase: 'now' | 'before' | 'step'
  /** With `step`: counted from 1, among the `steps` that changed files. */
  step?: number
  steps?: number
  /** The latest of what the check has printed. */
  output: string
}

/** `progress` is `null` when the search has ended or was stopped. */
export interface BaselineEvent {
  type: 'baseline-progress'
  sessionId: string
  command: string
  progress: BaselineProgress | null
}

export const baselineCommands = {
  /**
   * Takes a `CheckRun`'s command and folder. `turn` is the id of a message, by default that of the latest turn
   * that changed files. Logs a `baseline` entry and answers with it, or with `null` if it was stopped.
   * It replaces a search that is still running in the session.
   */
  'baseline.run': command(
    session.extend({
      command: z.string().trim().min(1),
      cwd: z.string().optional(),
      turn: z.string().optional(),
    }),
  ).returns<Baseline | null>(),
  'baseline.stop': command(session).returns<void>(),
}
