import { execFile } from 'node:child_process'
import { lstat } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { type Environment, keepVariables } from '../system/shell/variables'
import { repositoryTop } from './repository'

const TIME_LIMIT_MS = 10_000
const MAX_OUTPUT_BYTES = 32 * 1024 * 1024

/** A repository's configuration can name programs. Our own calls switch off those that git lets us. */
const GUARDS = [
  '--no-optional-locks',
  ...['core.fsmonitor=false', `core.hooksPath=${os.devNull}`, 'safe.bareRepository=explicit'].flatMap(
    (setting) => ['-c', setting],
  ),
]

/** These would point git at some other repository than the folder's. */
const REDIRECTING_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/

export class GitError extends Error {}

/** Git is not installed, or not on the search path. */
export class GitMissing extends GitError {}

/** Runs git in one folder and gives what it printed. There is one only for a trusted folder. */
export type Git = (args: readonly string[], signal?: AbortSignal) => Promise<string>

/** The same for output that need not be text. */
export type GitBytes = (args: readonly string[], signal?: AbortSignal) => Promise<Buffer>

export function gitEnvironment(environment: Environment): Environment {
  return keepVariables(environment, (name) => !REDIRECTING_VARIABLES.test(name))
}

/** A command that still runs in the sandbox can add `.git/commondir`, and so swap in a configuration of its own. */
export async function withoutPlantedPointer(folder: string): Promise<Environment> {
  const top = await repositoryTop(folder)
  if (!top) return {}
  const directory = path.join(top, '.git')
  const isWhole = (await lstat(path.join(directory, 'config')).catch(() => null)) !== null
  return isWhole ? { GIT_COMMON_DIR: directory } : {}
}

export function gitIn(folder: string, environment: () => Promise<Environment>): Git {
  const run = gitBytesIn(folder, environment)
  return async (args, signal) => (await run(args, signal)).toString()
}

export function gitBytesIn(folder: string, environment: () => Promise<Environment>): GitBytes {
  return async (args, signal) => (await runGit(folder, environment, args, { signal })).output
}

export interface GitOptions {
  signal?: AbortSignal
  input?: string | Buffer
  /** Added last, so these may point git at a private index or object folder. */
  variables?: Environment
  /** Exit codes besides 0 that are an answer and not a failure. */
  expected?: readonly number[]
  /** 0 for none. */
  timeLimitMs?: number
}

export async function runGit(
  folder: string,
  environment: () => Promise<Environment>,
  args: readonly string[],
  { signal, input, variables, expected = [], timeLimitMs = TIME_LIMIT_MS }: GitOptions = {},
): Promise<{ output: Buffer; exitCode: number }> {
  const options = {
    cwd: folder,
    env: { ...gitEnvironment(await environment()), ...(await withoutPlantedPointer(folder)), ...variables },
    encoding: 'buffer' as const,
    signal,
    timeout: timeLimitMs,
    maxBuffer: MAX_OUTPUT_BYTES,
    windowsHide: true,
  }
  return new Promise((resolve, reject) => {
    const child = execFile('git', [...GUARDS, ...args], options, (error, output, stderr) => {
      if (!error) resolve({ output, exitCode: 0 })
      else if (typeof error.code === 'number' && expected.includes(error.code))
        resolve({ output, exitCode: error.code })
      else if (error.code === 'ENOENT') reject(new GitMissing(error.message))
      else reject(new GitError(stderr.toString().trim() || error.message))
    })
    child.stdin?.on('error', () => undefined).end(input)
  })
}
