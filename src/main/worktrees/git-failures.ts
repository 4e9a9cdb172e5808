import { CommandError } from '#contract/errors'
import { GitError } from '../git/run'

/** Turns git's failures into refusals that carry its words. */
export function asRefusal(error: unknown): unknown {
  if (!(error instanceof GitError)) return error
  return new CommandError(error.kind === 'not-installed' ? 'no-git' : 'git-failed', error.message)
}

/** Gives `null` where git fails. Other errors stay errors. */
export function unlessGitFails<Value>(work: Promise<Value>): Promise<Value | null> {
  return work.catch((error: unknown) => {
    if (error instanceof GitError) return null
    throw error
  })
}
