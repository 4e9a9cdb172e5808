import type { Environment } from '../system/shell/variables'
import { fieldsOf } from './comparisons'
import { type GitOptions, runGit } from './run'

/** A checkout can be large, and a filter or a submodule may use the network. */
const TIME_LIMIT_MS = 15 * 60_000

/** Runs git in any checkout, with time for long work. */
export type GitAt = (folder: string, args: readonly string[], options?: GitOptions) => Promise<Buffer>

export function gitAt(environment: () => Promise<Environment>): GitAt {
  // ssh asks on the terminal that Coppice was started from, unless it is sent to a program.
  const unattended = async (): Promise<Environment> => ({
    SSH_ASKPASS: 'false',
    ...(await environment()),
    SSH_ASKPASS_REQUIRE: 'force',
    GIT_TERMINAL_PROMPT: '0',
  })
  return async (folder, args, options) =>
    (await runGit(folder, unattended, args, { timeLimitMs: TIME_LIMIT_MS, ...options })).output
}

export function lineOf(output: Buffer): string {
  return output.toString().replace(/\r?\n$/, '')
}

/** The records of output that was asked for with `-z`. */
export function recordsOf(output: Buffer): string[] {
  return fieldsOf(output.toString())
}

export function asRecords(records: readonly string[]): string {
  return records.map((record) => `${record}\0`).join('')
}
