import { z } from 'zod'
import type { Usage } from './messages'
import type { Unavailable } from './review'
import type { CheckRun } from './entries'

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
  /** Copies the uncommitted changes. They also stay where they are. */
  takeChanges: z.boolean().optional(),
  submodules: z.boolean().optional(),
  /** It is remembered, also when empty. Without it, the remembered one runs. */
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
