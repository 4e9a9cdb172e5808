// Coppice's own runs of checks, and goals: their log entries, rows and commands.
import { z } from 'zod'
import { command, session } from './command'
import { messageSchema } from './messages'
import type { CheckRun } from './verdict'

export const MAX_GOAL_COMMANDS = 20

const goalCapsSchema = z.object({
  /** Requests to a model, those of subagents included. */
  steps: z.number().int().positive(),
  minutes: z.number().positive(),
  usd: z.number().positive(),
  /** Rounds in a row without progress. A round ends when the agent has finished and the checks have run. */
  stalledRounds: z.number().int().positive(),
})
export type GoalCaps = z.infer<typeof goalCapsSchema>

export const DEFAULT_GOAL_CAPS: GoalCaps = { steps: 300, minutes: 60, usd: 10, stalledRounds: 3 }

export const goalRequestSchema = z.object({
  /** By default the project's checks. */
  commands: z.array(z.string().trim().min(1).max(10_000)).max(MAX_GOAL_COMMANDS).optional(),
  /** Give only the caps that the user has set: with `usd`, a model whose price is unknown ends the goal. */
  caps: goalCapsSchema.partial().optional(),
})
export type GoalRequest = z.infer<typeof goalRequestSchema>

/** How Coppice's run of a check ended. `not-run`: it could not be started, and the output says why. */
export const checkReportSchema = z.object({
  ended: z.enum(['exit', 'timeout', 'stopped', 'not-run']),
  /** An excerpt, without keys. */
  output: z.string(),
  durationMs: z.number(),
})
export type CheckReport = z.infer<typeof checkReportSchema>

export const goalEndSchema = z.object({
  /** `unchecked`: could not be checked. */
  outcome: z.enum(['met', 'not-met', 'unchecked', 'cancelled']),
  /** With `not-met` and `unchecked`. */
  reason: z
    .enum([
      'step-limit',
      'time-limit',
      'cost-limit',
      /** The user set a cap on cost, and the model's price is unknown. */
      'unknown-price',
      'no-progress',
      'flaky',
      /** The checks pass, but tests were removed or skipped, a check was weakened, or no test ran. */
      'needs-acceptance',
      /** `unchecked`: a command was not found, was denied, or could not be started. */
      'cannot-run',
      /** `unchecked`: the files kept changing while the checks ran. */
      'files-changing',
    ])
    .optional(),
  /** The command, and what it said, for `cannot-run`. */
  detail: z.string().optional(),
})
export type GoalEnd = z.infer<typeof goalEndSchema>

const sentBackSchema = z.object({
  /** The commands that did not pass. Empty where they passed and the work needs the user's acceptance. */
  commands: z.array(z.string()),
  /** The tests and check files that the model was asked to put back. */
  weakened: z.array(z.string()),
})

/** Follows the message that holds the task. `needsPrice`: the user set `caps.usd`. */
const goalEntrySchema = z.object({
  type: z.literal('goal'),
  commands: z.array(z.string()),
  caps: goalCapsSchema,
  needsPrice: z.boolean(),
})
export type GoalEntry = z.infer<typeof goalEntrySchema>

export const goalEntrySchemas = [
  /** The commands that a pass needs from here on: a goal's, or else the project's checks. Logged when they change. */
  z.object({ type: z.literal('required-checks'), commands: z.array(z.string()) }),
  /** Coppice starts a check. Its `changes` have this `callId`, and so has the `checks` entry that ends it. */
  z.object({ type: z.literal('check-start'), callId: z.string(), command: z.string() }),
  /** A round has failed, and the model goes on. `files` and `failure` are hashes that show whether it made progress. */
  sentBackSchema.extend({ type: z.literal('sent-back'), files: z.string(), failure: z.string() }),
  goalEntrySchema,
  /** The goal's clock starts or stops. It stands while the goal is paused or waits for the user. */
  z.object({ type: z.literal('goal-clock'), isRunning: z.boolean() }),
  goalEndSchema.extend({ type: z.literal('goal-end') }),
  /** The user accepts what the latest audit found, and checks that ran no tests. */
  z.object({ type: z.literal('accepted') }),
] as const

/** Keyed by its `callId`, as are its start in `SessionState.running` and its output in `Live.output`. */
export interface CheckRow {
  kind: 'check'
  command: string
  /** Both are absent while the check runs, and for good if Coppice was closed meanwhile. */
  run?: CheckRun
  report?: CheckReport
}

export type GoalRow =
  | CheckRow
  | ({ kind: 'sent-back' } & z.infer<typeof sentBackSchema>)
  | { kind: 'goal'; commands: string[]; caps: GoalCaps }
  | ({ kind: 'goal-end' } & GoalEnd)
  | { kind: 'accepted' }

export const goalCommands = {
  /**
   * Runs the project's checks, and those of an unfinished goal, and answers when they have ended. While a turn runs
   * they start before its next step. `session.stop` stops them. Fails with `no-checks`.
   */
  'checks.run': command(session).returns<CheckRun[]>(),
  /** Sends the task as `session.send` does with `now`, and replaces any earlier goal. Fails with `no-checks`. */
  'goal.start': command(
    session.extend({ ...messageSchema.shape, ...goalRequestSchema.shape }),
  ).returns<void>(),
  /** Goes on with a paused goal, as `session.continue` and any message do. A goal that was not met starts with new caps. */
  'goal.resume': command(session).returns<void>(),
  /** Stops the turn and drops the goal. */
  'goal.cancel': command(session).returns<void>(),
  /** Accepts removed or skipped tests, with or without a goal. A goal that lacked only this is then met. */
  'goal.accept': command(session).returns<void>(),
}
