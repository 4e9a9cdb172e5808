import { z } from 'zod'
import { goalRequestSchema } from './goals'
import { type Usage, messageSchema } from './messages'
import { branchNameSchema } from './remotes'
import type { Unavailable } from './review'
import type { CheckRun } from './verdict'
import { command, project, session } from './command'
import type { SessionSummary } from './events'

export const MAX_TRIED = 4

/** The set-up command of a new worktree. `interrupted`: it was stopped, or Coppice closed while it ran. */
export interface Setup {
  command: string
  status: 'running' | 'passed' | 'failed' | 'interrupted'
  exitCode: number | null
}

/** A checkout of the project's repository. */
export interface Worktree {
  /** The real path that its sessions work in. Where the project is a folder in its repository, so is this. */
  root: string
  name: string
  /** `main`: the project folder. `made`: Coppice made it. `other`: it was made outside Coppice. */
  kind: 'main' | 'made' | 'other'
  /** `null` for a detached HEAD. */
  branch: string | null
  /** The local branch that it is merged into. `null` for the project folder, and where there is none. */
  base: string | null
  /** Its folder has been deleted or moved from outside. */
  isMissing: boolean
  /** `PORT` and `COPPICE_PORT`. The project folder has none. */
  ports: [number, number] | null
  setup: Setup | null
  /** The same for the worktrees that were given one task together. */
  trial: string | null
  /** It has submodules that are not initialised. */
  hasEmptySubmodules: boolean
  /** Coppice has merged it into its base before. It may have new work since. */
  wasMerged?: boolean
}

export interface Archive {
  id: string
  name: string
  /** Where it was, and where it comes back. */
  root: string
  branch: string | null
  archivedAt: number
  /** The uncommitted, untracked and ignored files that were saved. */
  files: number
  bytes: number
}

export interface WorktreeList {
  /** The project folder: the root of the main checkout. */
  origin: string
  /** Why no worktree can be made. */
  unavailable?: Exclude<Unavailable, 'no-base'>
  /** The project folder first, and it is there even without git. */
  worktrees: Worktree[]
  /** Newest first. */
  archives: Archive[]
}

/** What a new worktree can start from. */
export interface StartChoices {
  /** Local branches first, then remote ones and tags. */
  refs: string[]
  /** How many files have uncommitted changes, which stay behind unless they are taken along. */
  uncommitted: number
  /** The ignored files that would be copied, relative to the project. The first 50. */
  included: string[]
  /** The remembered command, or else one suggested by the lock file. Empty for none. */
  setup: string
  hasSubmodules: boolean
}

export const newWorktreeSchema = z.object({
  /** By default the HEAD of the checkout that it is started from. */
  from: z.string().trim().min(1).optional(),
  /** The new branch. By default it is named from the task. Several attempts get it with a number. */
  branch: branchNameSchema.optional(),
  /** Copies the uncommitted changes. They also stay where they are. */
  takeChanges: z.boolean().optional(),
  submodules: z.boolean().optional(),
  /** The set-up command. It is remembered, also when empty. By default the remembered one runs. */
  setup: z.string().max(10_000).optional(),
})
export type NewWorktree = z.infer<typeof newWorktreeSchema>

/** What archiving would do. Paths are relative to the top of the worktree. */
export interface ArchivePreview {
  /** The first 50 of `savedCount` uncommitted, untracked and ignored files. */
  saved: string[]
  savedCount: number
  /** Ignored folders and files that are too large to keep, such as `node_modules`. */
  dropped: { path: string; bytes: number }[]
  /** Commits that its base does not have. They are kept. */
  unmerged: number
  /** What keeps it from being archived. `path` names the submodule or nested repository. */
  obstacles: { kind: 'locked' | 'operation' | 'unsaved-repository' | 'too-large'; path?: string }[]
}

/** One worktree of a trial, as it is now. */
export interface TrialResult {
  worktree: Worktree
  /** The session that was given the task. `null` once it has been deleted. */
  sessionId: string | null
  model: string
  checks: CheckRun[]
  /** The time that its turns took. */
  durationMs: number
  usage: Usage
}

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
      /** Makes the task a goal. */
      goal: goalRequestSchema.optional(),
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
  /** Stops its sessions and ends its processes first. The desktop app closes its tab. */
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
