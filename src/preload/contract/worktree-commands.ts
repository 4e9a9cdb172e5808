import { z } from 'zod'
import { command, project, session } from './command'
import type { SessionSummary } from './events'
import { messageSchema } from './messages'
import {
  type ArchivePreview,
  MAX_TRIED,
  newWorktreeSchema,
  type StartChoices,
  type TrialResult,
  type Worktree,
  type WorktreeList,
} from './worktrees'

const archive = project.extend({ id: z.string() })

/** `root` is any checkout of the repository, or the one that is meant. Changes are announced by `worktrees-changed`. */
export const worktreeCommands = {
  /** The commands for sessions and files then take the root of each worktree that it lists. */
  'worktree.list': command(project).returns<WorktreeList>(),
  'worktree.choices': command(project).returns<StartChoices>(),
  /**
   * Gives a task to a new worktree for each model, where `null` is the model of the session that it was typed in.
   * The new sessions take that session's mode, and their turns wait for the set-up.
   */
  'worktree.start': command(
    session.extend({
      ...newWorktreeSchema.shape,
      ...messageSchema.shape,
      models: z.array(z.string().trim().min(1).nullable()).min(1).max(MAX_TRIED),
    }),
  ).returns<SessionSummary[]>(),
  /** Forks into a new worktree that holds the files as they were at that message, or without one as they are. */
  'worktree.fork': command(session.extend({ messageId: z.string().optional() })).returns<{
    summary: SessionSummary
    /** False where the user's own uncommitted edits of that time were not on record. */
    isExact: boolean
  }>(),
  'worktree.trial': command(project.extend({ trial: z.string() })).returns<TrialResult[]>(),

  /** The latest output of the set-up. */
  'worktree.setupOutput': command(project).returns<string>(),
  'worktree.runSetup': command(project.extend({ command: z.string().trim().min(1) })).returns<void>(),
  'worktree.stopSetup': command(project).returns<void>(),
  'worktree.initSubmodules': command(project).returns<void>(),

  /** In bytes, by root. */
  'worktree.diskUse': command(project).returns<Record<string, number>>(),
  'worktree.previewArchive': command(project).returns<ArchivePreview>(),
  /** Stops its sessions and ends its processes first. Its tab, if it has one, is closed. */
  'worktree.archive': command(project).returns<void>(),
  'worktree.restore': command(archive).returns<Worktree>(),
  /** Deletes the saved files. The branch stays if it has commits that are nowhere else. */
  'worktree.deleteArchive': command(archive).returns<void>(),
  /** For a worktree that is missing: checks its branch out there again, or takes it off the list. */
  'worktree.recreate': command(project).returns<void>(),
  'worktree.forget': command(project).returns<void>(),
  /** What a first commit would hold: the first 50 of `count` files. */
  'worktree.previewFirstCommit': command(project).returns<{ files: string[]; count: number }>(),
  /** Makes the repository if there is none, and commits all that is not ignored. */
  'worktree.firstCommit': command(project).returns<void>(),
}
