import { readFile } from 'node:fs/promises'
import path from 'node:path'
import { dumpLoginShell, runProfile } from './login-environment'
import { namesIn, type ShellDump } from './shell-dump'
import type { Environment } from './variables'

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
    names.map((name) => readFile(path.join(folder, name), 'utf8').catch(() => null)),
  )
  return texts.filter((text) => text !== null)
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
  const dumps = (
    await Promise.all([dumpBash(bash, environment), usesZsh ? dumpZsh(own, environment) : []]).catch(() => [])
  ).flat()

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
