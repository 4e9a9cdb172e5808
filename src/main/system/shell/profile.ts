import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { readFile } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { sendSignal } from '../process/process-family'
import { dumpScript, namesIn, parseDumps, type ShellDump, zshDumpScript } from './shell-dump'
import type { Environment } from './variables'
import { waitFor } from '../waiting'
import { logError, logged, loggedUnlessMissing, logInfo } from '../log'

export const LOGIN_SHELL_LIMIT_MS = 10_000
const MAX_OUTPUT_CHARACTERS = 4_000_000

/** A profile may be slow or start programs, so the run that reads its variables also keeps its functions. */
const loginDumps = new Map<string, ShellDump[]>()
const loginKey = (shell: string, { HOME }: Environment): string => `${path.basename(shell)} ${HOME}`

/** What the user's profile files export, or `null` where the shell fails or does not answer in time. */
export async function readLoginEnvironment(environment: Environment): Promise<Environment | null> {
  const shell = environment.SHELL ?? os.userInfo().shell ?? '/bin/sh'
  // Version managers load from the interactive files. csh takes `-l` only as its sole argument.
  const flags = /^t?csh$/.test(path.basename(shell)) ? ['-i'] : ['-i', '-l']
  const { variables, dumps } = await runProfile(shell, flags, environment)
  loginDumps.set(loginKey(shell, environment), dumps)
  return variables
}

async function dumpLoginShell(shell: string, environment: Environment): Promise<ShellDump[]> {
  return (
    loginDumps.get(loginKey(shell, environment)) ?? (await runProfile(shell, ['-i', '-l'], environment)).dumps
  )
}

/** What a shell holds after its profile files have run. Only bash and zsh give a dump. */
async function runProfile(
  shell: string,
  flags: readonly string[],
  environment: Environment,
): Promise<{ variables: Environment | null; dumps: ShellDump[] }> {
  const mark = randomUUID()
  const name = path.basename(shell, '.exe')
  const dump =
    name === 'bash' ? `; (${dumpScript(mark)})` : name === 'zsh' ? `; (${zshDumpScript(mark)})` : ''
  const answer = await runInteractiveShell(shell, flags, `/usr/bin/env -0${dump}`, environment)
  const [listing] = answer?.split(mark, 1) ?? []
  return { variables: listing ? parseVariables(listing) : null, dumps: parseDumps(answer ?? '', mark) }
}

/** What `script` prints after the user's profile files have run, without what those print themselves. */
async function runInteractiveShell(
  shell: string,
  flags: readonly string[],
  script: string,
  environment: Environment,
): Promise<string | null> {
  const marker = randomUUID()
  const child = spawn(shell, [...flags, '-c', `echo ${marker}; ${script}; echo ${marker}`], {
    cwd: environment.HOME,
    env: environment,
    // An interactive shell would otherwise take over the terminal that started the app.
    detached: process.platform !== 'win32',
    windowsHide: true,
    stdio: ['ignore', 'pipe', 'ignore'],
  })

  let output = ''
  const listing = (): string | undefined => output.split(`${marker}\n`).slice(1, -1).at(-1)
  const answered = new Promise<void>((resolve) => {
    child
      .on('error', (error) => resolve(logError('start the login shell', error)))
      .on('close', () => resolve())
    // An agent that the profile starts may hold the pipe open, so the second marker is the end.
    child.stdout.setEncoding('utf8').on('data', (text: string) => {
      output += text
      if (output.length > MAX_OUTPUT_CHARACTERS || listing() !== undefined) resolve()
    })
  })
  await waitFor(answered, LOGIN_SHELL_LIMIT_MS)
  child.stdout.destroy()
  child.unref()

  const answer = listing()
  if (answer) return answer
  logInfo(`The profile of ${shell} failed or took too long, so its variables and functions are not used.`)
  if (child.pid !== undefined) sendSignal(-child.pid, 'SIGKILL')
  return null
}

function parseVariables(listing: string): Environment {
  const environment: Environment = {}
  for (const entry of listing.split('\0')) {
    const equals = entry.indexOf('=')
    if (equals > 0) environment[entry.slice(0, equals)] = entry.slice(equals + 1)
  }
  return environment
}

/** The functions that the user's profile files define, and the variables that those functions use. */
export type UserFunctions = Omit<ShellDump, 'folder'>

const BASH_LOGIN_FILES = ['.bash_profile', '.bash_login', '.profile']
const ZSH_FILES = ['.zshrc', '.zprofile', '.zshenv']
/** Commands run in bash, where a function that uses any of this would fail. */
const ONLY_ZSH = /\$\{[(+=~]|^\s*(builtin )?(emulate|autoload|zle|zstyle|compadd|zmodload)\b/m
const MAY_BE_SECRET = /KEY|TOKEN|SECRET|PASSW/i
const COMPLETION = /^_(?!_)/

/** The text of each of these files that exists. */
async function readProfiles(folder: string | undefined, names: readonly string[]): Promise<string[]> {
  if (!folder) return []
  const texts = await Promise.all(
    names.map((name) =>
      readFile(path.join(folder, name), 'utf8').catch(loggedUnlessMissing('read a shell profile')),
    ),
  )
  return texts.filter((text) => text !== undefined)
}

async function dumpBash(bash: string, environment: Environment): Promise<ShellDump[]> {
  const home = environment.HOME ?? environment.USERPROFILE
  const [[login], [own]] = await Promise.all([
    readProfiles(home, BASH_LOGIN_FILES),
    readProfiles(home, ['.bashrc']),
  ])
  const dumps = login === undefined ? [] : await dumpLoginShell(bash, environment)
  // A login shell reads `.bashrc` only if its profile says so.
  if (own === undefined || (dumps.length > 0 && login?.includes('.bashrc'))) return dumps
  return [...dumps, ...(await runProfile(bash, ['-i'], environment)).dumps]
}

async function dumpZsh(zsh: string, environment: Environment): Promise<ShellDump[]> {
  if ((await readProfiles(environment.ZDOTDIR ?? environment.HOME, ZSH_FILES)).length === 0) return []
  return (await dumpLoginShell(zsh, environment)).map((dump) => ({
    ...dump,
    functions: new Map([...dump.functions].filter(([, text]) => !ONLY_ZSH.test(text))),
  }))
}

/** Never rejects: a profile that fails or hangs gives no functions. */
export async function readUserFunctions(bash: string, environment: Environment): Promise<UserFunctions> {
  const own = environment.SHELL ?? ''
  const usesZsh = path.isAbsolute(own) && path.basename(own) === 'zsh'
  const dumping = Promise.all([dumpBash(bash, environment), usesZsh ? dumpZsh(own, environment) : []])
  const dumps = (await dumping.catch(logged('read the user’s shell functions')))?.flat() ?? []

  const all = dumps.flatMap((dump) => [...dump.functions])
  const functions = new Map(all.filter(([name]) => name !== 'command_not_found_handle'))
  // Completions are many and large, so they are kept only where another function calls them.
  const used = new Set([...functions.keys()].filter((name) => !COMPLETION.test(name)))
  for (const name of used) for (const word of namesIn(functions.get(name) ?? '')) used.add(word)
  // The programs that a function starts may need a variable that the function does not name.
  const isNeeded = (name: string, kind: string): boolean =>
    !(name in environment) && !MAY_BE_SECRET.test(name) && (kind === 'exported' || used.has(name))
  const variables = (kind: 'exported' | 'unexported'): Map<string, string> =>
    new Map(dumps.flatMap((dump) => [...dump[kind]]).filter(([name]) => isNeeded(name, kind)))
  return {
    functions: new Map([...functions].filter(([name]) => used.has(name))),
    exported: variables('exported'),
    unexported: variables('unexported'),
  }
}
