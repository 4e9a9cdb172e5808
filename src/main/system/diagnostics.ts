import os from 'node:os'
import escapeStringRegexp from 'escape-string-regexp'
import { errorMessage } from '#contract/errors'
import { version } from '../../../package.json'
import { readLogEnd } from './log'
import { dashedName } from './storage/paths'

/** GitHub takes 65,536 characters in an issue, and the user has to write something too. */
const MAX_LOG_CHARACTERS = 40_000
const READ_CHARACTERS = 2_000_000
const KEPT_GIT_CALLS = 30
const SUCCESSFUL_GIT_CALL = /^\S+ \S+ info git .*: exit code 0, \d+ ms\n/gm
/** A worktree is named after the first words of its task. */
const WORKTREE_NAME = /(?<=worktrees[\\/][\w-]+[\\/])[^\s\\/:'"]+/g

/** The text for a bug report. `facts` are further lines, such as the sandbox's status. */
export async function buildDiagnostics(
  userHome: string,
  facts: Record<string, string> = {},
): Promise<string> {
  const { node, electron } = process.versions
  const log = await readLogEnd(READ_CHARACTERS).then(
    shortenLog,
    (error: unknown) => `The log cannot be read: ${errorMessage(error)}`,
  )
  const text = [
    `Coppice: ${version}`,
    `Runtime: ${electron ? `Electron ${electron}, ` : ''}Node ${node}`,
    `System: ${os.type()} ${os.release()} ${process.arch}, ${Math.round(os.totalmem() / 2 ** 30)} GB`,
    ...Object.entries(facts).map(([name, value]) => `${name}: ${value}`),
    '',
    'End of the log:',
    log || 'The log is empty.',
  ].join('\n')
  return [userHome, os.homedir()].reduce(shortenHome, text)
}

/** One merge makes hundreds of git calls, which must not push the errors out. */
function shortenLog(log: string): string {
  let later = log.match(SUCCESSFUL_GIT_CALL)?.length ?? 0
  return log
    .replace(SUCCESSFUL_GIT_CALL, (line) => (later-- > KEPT_GIT_CALLS ? '' : line))
    .replace(WORKTREE_NAME, '…')
    .slice(-MAX_LOG_CHARACTERS)
}

/** Also finds the folder in a `file:` address, and in the dashed name of a project's data folder. */
function shortenHome(text: string, home: string): string {
  if (home.length <= 1) return text
  const slashed = home.replaceAll('\\', '/')
  const spellings = [home, slashed, encodeURI(slashed)].map(escapeStringRegexp)
  const pattern = `(?:${spellings.join('|')})(?![\\p{L}\\p{N}_-])|${dashedName(home)}(?=-)`
  return text.replace(new RegExp(pattern, 'giu'), '~')
}
