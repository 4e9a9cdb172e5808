import { Refusal } from '#contract/problems'
import { GitError, GitMissing } from '../git/run'

/** Turns git's failures into refusals that carry its words. */
export function asRefusal(error: unknown): unknown {
  if (error instanceof GitMissing) return new Refusal('no-git', error.message)
  return error instanceof GitError ? new Refusal('git-failed', error.message) : error
}

/** Gives `null` where git fails. Other errors stay errors. */
export function unlessGitFails<Value>(work: Promise<Value>): Promise<Value | null> {
  return work.catch((error: unknown) => {
    if (error instanceof GitError) return null
    throw error
  })
}
