import os from 'node:os'
import { errorMessage } from '#contract/errors'
import { version } from '../../../package.json'
import { readLogEnd } from './log'

/** GitHub takes 65,536 characters in an issue, and the user has to write something too. */
const MAX_LOG_CHARACTERS = 40_000

/** The text for a bug report. `facts` are further lines, such as the sandbox's status. */
export async function buildDiagnostics(
  userHome: string,
  facts: Record<string, string> = {},
): Promise<string> {
  const { node, electron } = process.versions
  const log = await readLogEnd(MAX_LOG_CHARACTERS).catch(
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

/** Also finds the folder where a stack spells it as a `file:` address. */
function shortenHome(text: string, home: string): string {
  if (home.length <= 1) return text
  const slashed = home.replaceAll('\\', '/')
  const spellings = [home, slashed, encodeURI(slashed)].map((one) =>
    one.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&'),
  )
  return text.replace(new RegExp(`(?:${spellings.join('|')})(?![\\p{L}\\p{N}_-])`, 'giu'), '~')
}
