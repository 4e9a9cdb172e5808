import { CommandError } from '#contract/errors'
import { GitError, GitMissing } from '../git/run'

/** Turns git's failures into refusals that carry its words. */
export function asRefusal(error: unknown): unknown {
  if (error instanceof GitMissing) return new CommandError('no-git', error.message)
  return error instanceof GitError ? new CommandError('git-failed', error.message) : error
}

/** Gives `null` where git fails. Other errors stay errors. */
export function unlessGitFails<Value>(work: Promise<Value>): Promise<Value | null> {
  return work.catch((error: unknown) => {
    if (error instanceof GitError) return null
    throw error
  })
}
