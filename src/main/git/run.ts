import { execFile } from 'node:child_process'
import os from 'node:os'
import type { Environment } from '../system/environment'

const TIME_LIMIT_MS = 10_000
const MAX_OUTPUT_BYTES = 32 * 1024 * 1024

/** A repository's configuration can name programs. Our own calls switch off those that git lets us. */
const GUARDS = ['--no-optional-locks', '-c', 'core.fsmonitor=false', '-c', `core.hooksPath=${os.devNull}`]

/** These would point git at some other repository than the folder's. */
const REDIRECTING_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|OBJECT_DIRECTORY|NAMESPACE)$/

export class GitError extends Error {}

/** Runs git in one folder and gives what it printed. There is one only for a trusted folder. */
export type Git = (args: readonly string[], signal?: AbortSignal) => Promise<string>

export function gitIn(folder: string, environment: () => Promise<Environment>): Git {
  return async (args, signal) => {
    const variables = Object.entries(await environment()).filter(
      ([name]) => !REDIRECTING_VARIABLES.test(name),
    )
    const options = {
      cwd: folder,
      env: Object.fromEntries(variables),
      signal,
      timeout: TIME_LIMIT_MS,
      maxBuffer: MAX_OUTPUT_BYTES,
      windowsHide: true,
    }
    return new Promise((resolve, reject) => {
      execFile('git', [...GUARDS, ...args], options, (error, stdout, stderr) => {
        if (error) reject(new GitError(stderr.trim() || error.message))
        else resolve(stdout)
      })
    })
  }
}
