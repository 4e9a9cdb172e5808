import { z } from 'zod'
import { command, project } from './command'

/** `pull` only fast-forwards. `merge` and `rebase` are pulls that may also combine branches that have diverged. */
export const syncActionSchema = z.enum(['fetch', 'pull', 'merge', 'rebase', 'push'])
export type SyncAction = z.infer<typeof syncActionSchema>

/** How a checkout's branch compares with its remote, as of the last fetch. It holds names, and never an address. */
export interface RemoteStatus {
  /** `null` for a detached HEAD. */
  branch: string | null
  /** Where the branch is pushed, under its own name. `null` in a repository without a remote. */
  remote: string | null
  /** The remote branch that a pull takes commits from, such as `origin/main`. */
  upstream: string | null
  /** The remote has a branch of this name. */
  isPublished: boolean
  /** The commits to push, and those to pull. */
  ahead: number
  behind: number
  running: SyncAction | null
}

export interface SyncOutcome {
  kind:
    | 'fetched'
    | 'pulled'
    | 'pushed'
    | 'up-to-date'
    | 'stopped'
    | 'no-remote'
    | 'no-branch'
    | 'no-commit'
    | 'no-upstream'
    | 'session-working'
    /** Git is in the middle of a merge, a rebase or the like. */
    | 'operation'
    /** The user has committed or switched branches during the pull. */
    | 'moved'
    | 'diverged'
    | 'conflicts'
    | 'overwrite'
    /** A rebase needs a checkout without uncommitted changes. */
    | 'uncommitted'
    /** The remote branch has commits that this one lacks. */
    | 'rejected'
    | 'hook-refused'
    /** The commits were pulled, and a hook that follows a pull did not pass. */
    | 'hook-failed'
    | 'remote-refused'
    | 'sign-in'
    | 'host-key'
    | 'unreachable'
    | 'failed'
  /** What git and the hooks printed, without credentials. */
  output?: string
  /** The first files that conflict or are in the way, relative to the top of the checkout. */
  files?: string[]
  /** After a push: the checkout has work that is in no commit. */
  hasUncommitted?: boolean
}

/** `output` is the latest of what git has printed. */
export interface RemoteEvent {
  type: 'remote-progress'
  root: string
  output: string
}

export interface PullRequestCheck {
  name: string
  state: 'failed' | 'pending' | 'passed' | 'skipped'
  /** Empty unless it is an http or https address. */
  url: string
  /** The id of a GitHub Actions job. Other checks have no log that gh can read. */
  job?: string
}

export interface PullRequest {
  number: number
  title: string
  url: string
  state: 'open' | 'draft' | 'merged' | 'closed'
  /** The checks ran on another commit than the one that is checked out. */
  isOtherCommit: boolean
  /** Failed ones first. */
  checks: PullRequestCheck[]
}

export interface GhProblem {
  kind: 'none' | 'no-gh' | 'sign-in' | 'not-github' | 'failed'
  output: string
}

export const branchNameSchema = z.string().trim().min(1).max(200)

/** `root` is the project folder or a worktree. All of these need trust. */
export const remoteCommands = {
  /** `null` outside a repository. It uses no network. */
  'remote.status': command(project).returns<RemoteStatus | null>(),
  /** Reports through `remote-progress`. It never pushes by force, and never leaves a merge unfinished. */
  'remote.sync': command(project.extend({ action: syncActionSchema })).returns<SyncOutcome>(),
  'remote.stop': command(project).returns<void>(),
  /** The pull request of the branch, whoever opened it. */
  'remote.pullRequest': command(project).returns<({ kind: 'found' } & PullRequest) | GhProblem>(),
  /** The part of a job's log that shows its failure. `url` is that of the pull request. */
  'remote.checkLog': command(
    project.extend({ url: z.string().max(2000), job: z.string().regex(/^\d{1,20}$/) }),
  ).returns<{ kind: 'found'; log: string } | GhProblem>(),
  /** Renames the local branch that is checked out. */
  'remote.renameBranch': command(project.extend({ name: branchNameSchema })).returns<void>(),
}
