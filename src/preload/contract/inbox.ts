// The one definition of a session's state, which the inbox, the sidebar, the tabs and notifications all show.
import { z } from 'zod'
import { command, session } from './command'
import { goalEndSchema } from './goals'
import { usageSchema } from './messages'
import type { ChosenMode } from './permissions'
import type { Question } from './questions'
import { checkRunSchema, testChangeSchema, verdictStatusSchema } from './verdict'
import { isOnlyFlaky } from './verdict-runs'

/** The inbox's groups, in their order. Only `needs-you` is amber, and only `proved` is green. */
export const GROUPS = ['needs-you', 'failed', 'unchecked', 'proved', 'working', 'replied'] as const
export type Group = (typeof GROUPS)[number]

export const STATE_GROUPS = {
  'needs-approval': 'needs-you',
  /** A question in a dialog, or at the end of the last reply. */
  'needs-answer': 'needs-you',
  'needs-acceptance': 'needs-you',
  paused: 'needs-you',
  interrupted: 'needs-you',
  'turn-failed': 'failed',
  'checks-failed': 'failed',
  'goal-not-met': 'failed',
  'fails-together': 'failed',
  unchecked: 'unchecked',
  'could-not-check': 'unchecked',
  flaky: 'unchecked',
  stale: 'unchecked',
  proved: 'proved',
  working: 'working',
  /** The checks passed, and the files are being compared with those that they ran on. */
  verifying: 'working',
  replied: 'replied',
} as const satisfies Record<string, Group>
export type WorkState = keyof typeof STATE_GROUPS

/** What a session's log says about its work since it last left the inbox. */
export const workSchema = z.object({
  /** How the last turn ended. `paused`: at a limit. `stopped` includes a turn that has no end in the log. */
  ending: z.enum(['done', 'stopped', 'paused', 'failed']),
  /** The end of the last reply, if the reply asks the user something. */
  question: z.string().optional(),
  verdict: verdictStatusSchema,
  checks: z.array(checkRunSchema),
  /** The tests that were removed, skipped or changed. The first of them. */
  tests: z.array(testChangeSchema),
  /** The checks' own scripts and configuration that were edited. The first of them. */
  checkFiles: z.array(z.string()),
  /** The checks pass, but perhaps only because tests were removed or skipped. */
  needsAcceptance: z.boolean(),
  goal: z
    .object({
      status: z.enum(['open', 'met', 'not-met', 'unchecked']),
      reason: goalEndSchema.shape.reason,
      sentBack: z.number(),
    })
    .optional(),
  fileCount: z.number(),
  /** Absent while the session works, and for a very large change. */
  lines: z.object({ added: z.number(), removed: z.number() }).optional(),
  /** Of the whole session. */
  usage: usageSchema,
})
export type Work = z.infer<typeof workSchema>

/** What is known beside the log. */
export interface Circumstances {
  unread: boolean
  /** Coppice quit or crashed while the session was working. */
  wasInterrupted: boolean
  /** How the files compare with those that the checks passed on. `null` until they have been compared. */
  files: 'same' | 'changed' | 'unknown' | null
  /** The worktree fails in a trial merge with its base or with other worktrees. */
  breaksOnMerging: boolean
}

function deriveUnproved({ checks }: Work): WorkState {
  if (checks.some(({ isFlaky }) => isFlaky)) return 'flaky'
  return checks.some(({ stale, outcome }) => stale && outcome !== 'unknown') ? 'stale' : 'unchecked'
}

/** The state of a session that is not working. `null` for one that has no place in the inbox. */
export function deriveState(work: Work, now: Circumstances): WorkState | null {
  const { ending, goal, verdict } = work
  if (ending === 'failed') return 'turn-failed'
  if (now.wasInterrupted && (ending === 'stopped' || goal?.status === 'open')) return 'interrupted'
  if (work.needsAcceptance) return 'needs-acceptance'
  if (work.question !== undefined && goal?.status !== 'met') return 'needs-answer'
  if (goal?.status === 'not-met') return 'goal-not-met'
  if (goal?.status === 'open' || ending === 'paused') return 'paused'
  if (work.fileCount === 0 && !goal) {
    if (!now.unread) return null
    if (verdict === 'unchecked') return 'replied'
  }
  if (verdict === 'failed') return isOnlyFlaky(work.checks) ? 'flaky' : 'checks-failed'
  if (goal?.status === 'unchecked') return 'could-not-check'
  if (verdict === 'unchecked') return deriveUnproved(work)
  if (now.files === null) return 'verifying'
  if (now.files !== 'same') return now.files === 'changed' ? 'stale' : 'could-not-check'
  return now.breaksOnMerging ? 'fails-together' : 'proved'
}

export const inboxCommands = {
  /** What the session's dialog would show, without marking the session as on screen. */
  'inbox.questions': command(session).returns<{ questions: Question[]; modes: ChosenMode[] }>(),
  /** Takes the session out of the inbox until it works again, and marks it as read. */
  'inbox.dismiss': command(session).returns<void>(),
}
