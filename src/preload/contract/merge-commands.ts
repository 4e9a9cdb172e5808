import { z } from 'zod'
import { command, project } from './command'
import {
  goalSchema,
  type MergeOutcome,
  type MergeState,
  methodSchema,
  type PullRequestDraft,
  type PullRequestOutcome,
  sideSchema,
  type ConflictStatuses,
} from './merging'
import { hashSchema } from './messages'
import type { Content } from './review'

const text = z.string().regex(/^[^\0]*$/)
/** `message` is for the commit of uncommitted work, and for a squash. */
const previewed = project.extend({ token: z.string(), message: text.regex(/\S/) })
const conflicted = project.extend({ path: z.string().min(1) })

/** `root` is the worktree. Long ones report through `merge-progress`. */
export const mergeCommands = {
  /** Of all checkouts of the repository that `root` is one of. */
  'merge.conflictStatus': command(project).returns<ConflictStatuses>(),
  'merge.state': command(project).returns<MergeState>(),
  /** It is remembered. */
  'merge.setBase': command(project.extend({ base: text })).returns<void>(),
  /** Makes files of the preview's `leftOut` part of the work. */
  'merge.include': command(project.extend({ paths: z.array(text) })).returns<void>(),
  /** `check` must pass on the merged files before the base moves. It is remembered, also when empty. */
  'merge.run': command(
    previewed.extend({
      goal: goalSchema,
      method: methodSchema,
      check: text.max(10_000).optional(),
      /** Agrees to replace the preview's `originals`. */
      replacesOriginals: z.boolean().optional(),
    }),
  ).returns<MergeOutcome>(),
  'merge.stop': command(project).returns<void>(),

  'merge.readConflict': command(conflicted).returns<Content>(),
  /** Returns the file's new hash. */
  'merge.saveConflict': command(
    conflicted.extend({ text: z.string(), baseHash: hashSchema }),
  ).returns<string>(),
  'merge.chooseSide': command(conflicted.extend({ side: sideSchema })).returns<void>(),
  /** Commits the resolution in the worktree. A rebase may stop at further conflicts. */
  'merge.finish': command(project).returns<MergeOutcome>(),
  /** `discard` agrees to lose the files that an earlier `would-discard` named. */
  'merge.abort': command(project.extend({ discard: z.array(z.string()).optional() })).returns<MergeOutcome>(),
  /** Leaves the worktree as an interrupted merge left it, and forgets the way back. */
  'merge.keep': command(project).returns<void>(),

  'merge.draftPullRequest': command(project).returns<PullRequestDraft>(),
  'merge.openPullRequest': command(
    previewed.extend({ title: text.regex(/\S/).max(256), body: text.max(20_000) }),
  ).returns<PullRequestOutcome>(),
}
