import os from 'node:os'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import { canRun } from '../system/process/programs'
import { shellCandidates } from '../system/shell/shell'
import { type Environment, keepVariables } from '../system/shell/variables'
import type { ShellLaunch } from './protocol'

/** These describe the terminal that the app was started from. */
const OF_ANOTHER_TERMINAL =
  /^(TMUX(_PANE)?|STY|WINDOW(ID)?|TERMCAP|COLUMNS|LINES|COLORFGBG|TERM_(PROGRAM_VERSION|SESSION_ID)|VTE_VERSION|WT_SESSION|(ITERM|KITTY|WEZTERM)_\w+)$/

function accountShell(): string {
  try {
    return os.userInfo().shell ?? ''
  } catch {
    // A container's user may have no account.
    return ''
  }
}

function candidates(environment: Environment): string[] {
  const known = shellCandidates(process.platform, environment)
  if (process.platform === 'win32')
    return known.flatMap(({ kind, file }) => (kind === 'git-bash' ? [] : file))
  const own = [environment.SHELL ?? '', accountShell()].filter((file) => path.isAbsolute(file))
  return [...own, ...known.map(({ file }) => file)]
}

/** The shell as the system's own terminal would start it. */
export async function userShell(cwd: string, users: Environment): Promise<ShellLaunch> {
  const isMac = process.platform === 'darwin'
  const environment = {
    // An app started from the Dock has no locale, and a shell without one garbles Chinese.
    ...(isMac && { LANG: 'en_US.UTF-8' }),
    ...keepVariables(users, (name) => !OF_ANOTHER_TERMINAL.test(name)),
    TERM: 'xterm-256color',
    COLORTERM: 'truecolor',
    TERM_PROGRAM: 'Coppice',
  }
  const args = isMac ? ['-l'] : process.platform === 'win32' ? ['-NoLogo'] : []
  const files = candidates(users)
  for (const file of files) if (await canRun(file)) return { file, args, cwd, environment }
  throw new CommandError('terminal-failed', `No shell was found at ${files.join(', ')}`)
}
