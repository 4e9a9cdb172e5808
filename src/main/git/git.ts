import { mkdtemp, rm } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { type Environment, keepVariables } from '../system/shell/variables'
import type { WaitOutcome } from '../system/waiting'

/** A checkout can be large, and a filter or a submodule may use the network. */
const UNATTENDED_LIMIT_MS = 15 * 60_000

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

/** For long work in the background. It never asks for a password. */
export function unattendedGit(folder: string, environment: Git['environment']): Git {
  return {
    folder,
    // ssh asks on the terminal that Coppice was started from, unless it is sent to a program.
    environment: async () => ({ SSH_ASKPASS: 'false', ...(await environment()) }),
    variables: { SSH_ASKPASS_REQUIRE: 'force', GIT_TERMINAL_PROMPT: '0' },
    timeLimitMs: UNATTENDED_LIMIT_MS,
  }
}

/** The same git in another checkout. */
export function inFolder(git: Git, folder: string): Git {
  return { ...git, folder }
}

/** Gives `work` a new temporary folder, and removes it afterwards. */
export async function withScratchFolder<Value>(work: (scratch: string) => Promise<Value>): Promise<Value> {
  const scratch = await mkdtemp(path.join(os.tmpdir(), 'coppice-git-'))
  try {
    return await work(scratch)
  } finally {
    await rm(scratch, { recursive: true, force: true, maxRetries: 3 })
  }
}

/** Gives `work` a git with a temporary index in place of the user's. */
export function withEmptyIndex<Value>(git: Git, work: (git: Git) => Promise<Value>): Promise<Value> {
  return withScratchFolder((scratch) =>
    work(withVariables(git, { GIT_INDEX_FILE: path.join(scratch, 'index') })),
  )
}

export interface ProgramResult {
  ending: WaitOutcome
  code: number | null
  output: string
}

/** Runs a program that the user can watch and stop. The git commands that run the user's hooks take one. */
export type StartProgram = (program: {
  file: string
  args: string[]
  variables?: Environment
}) => Promise<ProgramResult>

/** These would point git at some other repository than the folder's. */
const REDIRECTING_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/

/** The environment for git, and for any program that may start git. */
export function gitEnvironment(environment: Environment): Environment {
  return keepVariables(environment, (name) => !REDIRECTING_VARIABLES.test(name))
}

/** With `failed`, git ran and reported an error, and the message is git's own text. */
type GitErrorKind =
  'not-installed' | 'folder-missing' | 'stopped' | 'timed-out' | 'too-much-output' | 'failed'

/** Decide by `kind`. The message is for people, and git may have translated it. */
export class GitError extends Error {
  override readonly name = 'GitError'

  constructor(
    readonly kind: GitErrorKind,
    message: string,
  ) {
    super(message)
  }
}

/** Gives `null` where git fails. The runner has logged the call. Other errors stay errors. */
export function unlessGitFails<Value>(work: Promise<Value>): Promise<Value | null> {
  return work.catch((error: unknown) => {
    if (error instanceof GitError) return null
    throw error
  })
}

/** Turns a `GitError` into the error that the user is shown. Other errors stay as they are. */
export function explainGitError(error: unknown): unknown {
  if (!(error instanceof GitError)) return error
  return new CommandError(error.kind === 'not-installed' ? 'no-git' : 'git-failed', error.message)
}
