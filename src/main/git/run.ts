// The callers of this file are moving to git.ts and the named functions beside it.
import type { Environment } from '../system/shell/variables'
import { runGit as run } from './runner'

export { gitEnvironment, GitError } from './git'
export { pinCommonDirectory as withoutPlantedPointer } from './runner'

export type Git = (args: readonly string[], signal?: AbortSignal) => Promise<string>
export type GitBytes = (args: readonly string[], signal?: AbortSignal) => Promise<Buffer>

export function gitIn(folder: string, environment: () => Promise<Environment>): Git {
  return async (args, signal) => (await run({ folder, environment, signal }, args)).output.toString()
}

export function gitBytesIn(folder: string, environment: () => Promise<Environment>): GitBytes {
  return async (args, signal) => (await run({ folder, environment, signal }, args)).output
}

export interface GitOptions {
  signal?: AbortSignal
  input?: string | Buffer
  variables?: Environment
  expected?: readonly number[]
  timeLimitMs?: number
}

export function runGit(
  folder: string,
  environment: () => Promise<Environment>,
  args: readonly string[],
  options: GitOptions = {},
): Promise<{ output: Buffer; exitCode: number }> {
  return run({ folder, environment, ...options }, args, options)
}
