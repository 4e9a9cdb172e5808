import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { GitCall } from '../git/comparisons'
import { gitDirectoryOf, readPointer } from '../git/head'
import { repositoryTop } from '../git/repository'
import { runGit } from '../git/run'
import { type GitAt, gitAt } from '../git/worktree-run'
import type { Environment } from '../system/shell/environment'

/** A large checkout takes its time, and so does someone who is asked for a signing key. */
const TIME_LIMIT_MS = 5 * 60_000

export interface Checkout {
  top: string
  /** Holds its HEAD and its index. */
  gitDirectory: string
  git: GitCall
  /** For other folders, such as its submodules. */
  gitAt: GitAt
  /** Files that are no part of its work for as long as they are untracked. */
  leftOut?: () => Promise<string[]>
}

export async function checkoutOf(root: string, environment: () => Promise<Environment>): Promise<Checkout> {
  const top = (await lstat(root).catch(() => null)) && (await repositoryTop(root))
  const gitDirectory = top && (await gitDirectoryOf(top))
  if (!top || !gitDirectory) throw new CommandError('worktree-missing', root)
  const git: GitCall = async (args, options) =>
    (await runGit(top, environment, args, { timeLimitMs: TIME_LIMIT_MS, ...options })).output.toString()
  return { top, gitDirectory, git, gitAt: gitAt(environment) }
}

/** One of git's small state files. Empty where there is none. */
export function stateFile({ gitDirectory }: Checkout, name: string): Promise<string> {
  return readPointer(path.join(gitDirectory, name))
}

/** The full name of the branch, or `null` for a detached HEAD. */
export async function branchOf({ git }: Checkout): Promise<string | null> {
  return (await git(['symbolic-ref', '--quiet', 'HEAD'], { expected: [1] })).trim() || null
}
