// A server's command line as it is typed in a shell, and as it is saved.
import { CommandError } from '#contract/errors'

export interface ServerCommand {
  command: string
  args: string[]
  env: Record<string, string>
}

/** One piece of a word, or a space or operator between words. In Windows' paths a backslash escapes nothing. */
const PIECES = {
  posix:
    /'(?<single>[^']*)'|"(?<double>(?:\\[^]|[^"\\])*)"|\\(?<escaped>[^])|(?<space>\s+)|(?<bare>(?:\$\{[^}]*\}|[^\s'"\\|&;<>()`])+)|(?<other>[^])/g,
  windows:
    /'(?<single>[^']*)'|"(?<double>[^"]*)"|(?<space>\s+)|(?<bare>(?:\$\{[^}]*\}|[^\s'"|&<>])+)|(?<other>[^])/g,
}
const ASSIGNMENT = /^([A-Za-z_]\w*)=([^]*)$/

/** Writes variables in the form that is filled in when the server starts. */
function markVariables(text: string, isWindows: boolean): string {
  return isWindows
    ? text.replace(/%([A-Za-z_]\w+)%|\$env:(\w+)/gi, '${$1$2}')
    : text.replace(
        /\\([$"\\`])|\$([A-Za-z_]\w*)/g,
        (_, escaped?: string, name?: string) => escaped ?? `\${${name}}`,
      )
}

/** The home folder stays a variable, so that a project's file works for everybody. */
function homeVariable(isWindows: boolean): string {
  return isWindows ? '${USERPROFILE}' : '${HOME}'
}

/** `null` for a line that only a shell can run. */
function splitLine(line: string, isWindows: boolean): string[] | null {
  const words: string[] = []
  let word: string | null = null
  let needsShell = false
  for (const { groups = {}, index } of `${line} `.matchAll(PIECES[isWindows ? 'windows' : 'posix'])) {
    const { single, double, escaped, space, bare, other } = groups
    if (other === '"' || other === "'") throw new CommandError('unclosed-quote', other)
    needsShell ||= other !== undefined || (!isWindows && /(?<!\\)(\$\(|`)/.test(double ?? ''))
    if (space !== undefined) {
      if (word !== null) words.push(word)
      word = null
    } else if (bare !== undefined && word === null) {
      if (bare.startsWith('#') && !line.includes('\n', index)) break
      const home = /^([\w-]+=)?~(?=[/\\]|$)/
      word = markVariables(bare, isWindows).replace(
        home,
        (_, name = '') => `${name}${homeVariable(isWindows)}`,
      )
    } else if (escaped !== '\n')
      word = (word ?? '') + (single ?? escaped ?? markVariables(double ?? bare ?? '', isWindows))
  }
  return needsShell ? null : words
}

export function parseCommandLine(typed: string, isWindows = process.platform === 'win32'): ServerCommand {
  const line = typed.replaceAll('\r\n', '\n').trim()
  const words = splitLine(line, isWindows) ?? (isWindows ? ['cmd', '/c', line] : ['sh', '-c', line])
  const start = words.findIndex((word) => !ASSIGNMENT.test(word))
  const [command, ...args] = start < 0 ? [] : words.slice(start)
  if (!command) throw new CommandError('no-program', '')
  const variables = words.slice(0, start).map((word): [string, string] => {
    const [, name = '', value = ''] = ASSIGNMENT.exec(word) ?? []
    return [name, value]
  })
  return { command, args, env: Object.fromEntries(variables) }
}

/** The line that `parseCommandLine` reads as these words. */
export function formatCommandLine(
  words: readonly string[],
  isWindows = process.platform === 'win32',
): string {
  const plain = isWindows
    ? /^(?:\$\{[\w.]+\}|[\p{L}\p{N}_@+=:,./\\-])+$/u
    : /^(?:\$\{[\w.]+\}|[\p{L}\p{N}_@%+=:,./-])+$/u
  const home = `${homeVariable(isWindows)}/`
  const quote = (word: string): string => {
    if (plain.test(word)) return word.startsWith(home) ? `~/${word.slice(home.length)}` : word
    return /["'$%\\`]/.test(word) && !(isWindows && !/["$%]/.test(word))
      ? `'${word.replaceAll("'", `'"'"'`)}'`
      : `"${word}"`
  }
  return words.map(quote).join(' ')
}
