import { z } from 'zod'
import { command, project } from './command'
import type { MergeOutcome, MergeStep, Obstacle } from './merging'
import type { ScratchResult } from './verdict'

export interface NamedWorktree {
  root: string
  name: string
}

/** What the project's checks, or git, said about a trial merge of worktrees into their base. */
export interface Finding {
  /**
   * - `passed`: all of `worktrees` pass together.
   * - `fails-together`: each passes alone, and `worktrees` is a smallest set that fails.
   * - `fails-with-base`: the worktree passes as it is, and fails with the newer commits of its base.
   * - `fails-alone`: the base passes, and the worktree's own work fails.
   * - `base-fails`: the base fails already, and the worktree does not fix that.
   * - `conflict`: git cannot merge them, so they were not checked together. One worktree conflicts with its base.
   * - `flaky`: a check both passed and failed on their merge.
   * - `unchecked`: the checks could not be run. `result.output` says why.
   */
  kind:
    | 'passed'
    | 'fails-together'
    | 'fails-with-base'
    | 'fails-alone'
    | 'base-fails'
    | 'conflict'
    | 'flaky'
    | 'unchecked'
  base: string
  worktrees: NamedWorktree[]
  /** The check that did not pass. */
  result?: ScratchResult
  /** The files that conflict. */
  files?: string[]
}

/** Whether the work is good by itself, and breaks when it is merged. An agent can be asked to fix that. */
export function breaksOnMerging({ kind }: Finding): boolean {
  return kind === 'fails-together' || kind === 'fails-with-base'
}

/** Why **Merge all** did not merge a worktree. */
export type LeftOutReason =
  | { kind: 'finding'; finding: Finding }
  | { kind: 'obstacles'; obstacles: Obstacle[] }
  /** The merge itself did not succeed, as when a hook refuses the commit. */
  | { kind: 'outcome'; outcome: MergeOutcome }
  | { kind: 'error'; message: string }
  /**
   * `changed`: its files are no longer those that were chosen. `base-moves`: the base moved during each attempt.
   * `originals`: uncommitted files beside the base are in the way, and the single merge can replace them.
   */
  | { kind: 'changed' | 'base-moves' | 'originals' | 'nothing' | 'stopped' }

export type MergeAllStatus =
  | { status: 'waiting' | 'merged' }
  | { status: 'running'; step: MergeStep | 'explain'; output: string }
  | { status: 'left-out'; reason: LeftOutReason }

export type MergeAllRow = NamedWorktree & { base: string } & MergeAllStatus

export interface MergeAllReport {
  /** The checks that every merge had to pass. Where there are none, nothing was tested. */
  checks: string[]
  /** The merged ones come first, in the order in which they were merged. */
  rows: MergeAllRow[]
}

export interface TogetherState {
  /** The project folder. */
  origin: string
  /** The project's confirmed checks. Without any, there are no findings. */
  checks: string[]
  /** `waiting`: there is something to check, and the machine is busy. */
  activity: 'idle' | 'waiting' | 'running'
  /** Only those that hold for the files and the checks as they were last read. */
  findings: Finding[]
  /** The worktrees have been checked as they are, or there is nothing to check. */
  isComplete: boolean
  /** While **Merge all** runs. */
  mergeAll: MergeAllReport | null
}

export interface TogetherEvent {
  type: 'together'
  state: TogetherState
}

/** What an agent needs to fix a failure that its own worktree does not show. */
export interface HandOver {
  /** The worktree was updated from its base, so the failure shows there now. */
  isUpdated: boolean
  /** What the merge would add to the worktree, as a patch. */
  patch: string
  isPatchCut: boolean
}

const message = z
  .string()
  .regex(/^[^\0]*$/)
  .regex(/\S/)

/** `root` is any checkout of the repository, unless the command says otherwise. Changes are announced by `together`. */
export const togetherCommands = {
  /** Reads the worktrees first. */
  'merge.together': command(project).returns<TogetherState>(),
  /** Checks now, without waiting for the machine to be idle. Only passes are taken from earlier runs. */
  'merge.checkTogether': command(project).returns<TogetherState>(),
  'merge.stopTogether': command(project).returns<void>(),
  /** Merges the worktrees one by one. Each result must pass the project's checks before its base moves. */
  'merge.all': command(
    project.extend({
      /** `version` is that of the worktree's `ConflictStatus`. `message` is for uncommitted work, and for a squash. */
      worktrees: z.array(project.extend({ version: z.string().optional(), message })).min(1),
      method: z.enum(['merge', 'squash']),
      /** Agrees to merge although the project has no checks. */
      isUntested: z.boolean().optional(),
    }),
  ).returns<MergeAllReport>(),
  'merge.stopAll': command(project).returns<void>(),
  /**
   * `root` is the worktree whose agent is to fix a failure with `others`. Where the base has all their work, the
   * worktree is updated from the base, and `message` is for its uncommitted work.
   */
  'merge.handOver': command(project.extend({ others: z.array(z.string()), message })).returns<HandOver>(),
}
