import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import os from 'node:os'
import path from 'node:path'
import { sendSignal } from '../process/process-family'
import { dumpScript, parseDumps, type ShellDump, zshDumpScript } from './shell-dump'
import type { Environment } from './variables'
import { waitFor } from '../waiting'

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

export async function dumpLoginShell(shell: string, environment: Environment): Promise<ShellDump[]> {
  return (
    loginDumps.get(loginKey(shell, environment)) ?? (await runProfile(shell, ['-i', '-l'], environment)).dumps
  )
}

/** What a shell holds after its profile files have run. Only bash and zsh give a dump. */
export async function runProfile(
  shell: string,
  flags: readonly string[],
  environment: Environment,
): Promise<{ variables: Environment | null; dumps: ShellDump[] }> {
  const mark = randomUUID()
  const name = path.basename(shell, '.exe')
  const dump =
    name === 'bash' ? `; (${dumpScript(mark)})` : name === 'zsh' ? `; (${zshDumpScript(mark)})` : ''
  const answer = await askInteractiveShell(shell, flags, `/usr/bin/env -0${dump}`, environment)
  const [listing] = answer?.split(mark, 1) ?? []
  return { variables: listing ? parseVariables(listing) : null, dumps: parseDumps(answer ?? '', mark) }
}

/** What `script` prints after the user's profile files have run, without what those print themselves. */
async function askInteractiveShell(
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
    child.on('error', () => resolve()).on('close', () => resolve())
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
