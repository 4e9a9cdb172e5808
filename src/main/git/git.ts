import { type Environment, keepVariables } from '../system/shell/variables'

/**
 * Where and how git runs. Pass one to the functions in this folder, which hold every git command line.
 * Make one only for a trusted folder, because a repository's configuration can name programs.
 */
export interface Git {
  readonly folder: string
  readonly environment: () => Promise<Environment>
  /** Added last, so these may point git at a private index or object folder. */
  readonly variables?: Environment
  /** Ten seconds by default, and 0 for no limit. */
  readonly timeLimitMs?: number
  readonly signal?: AbortSignal
}

export function withVariables(git: Git, variables: Environment): Git {
  return { ...git, variables: { ...git.variables, ...variables } }
}

/** These would point git at some other repository than the folder's. */
const REDIRECTING_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/

/** The environment for git, and for any program that may start git. */
export function gitEnvironment(environment: Environment): Environment {
  return keepVariables(environment, (name) => !REDIRECTING_VARIABLES.test(name))
}

/** With `failed`, git ran and reported an error, and the message is git's own text. */
export type GitErrorKind =
  'not-installed' | 'folder-missing' | 'stopped' | 'timed-out' | 'too-much-output' | 'failed'

/** Decide by `kind`. The message is for people, and git may have translated it. */
export class GitError extends Error {
  readonly kind: GitErrorKind

  constructor(kind: GitErrorKind, message: string) {
    super(message)
    this.kind = kind
  }
}

/** Gives `null` where git fails. The runner has logged the call. Other errors stay errors. */
export function unlessGitFails<Value>(work: Promise<Value>): Promise<Value | null> {
  return work.catch((error: unknown) => {
    if (error instanceof GitError) return null
    throw error
  })
}
