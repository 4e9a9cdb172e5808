import { randomUUID } from 'node:crypto'
import { access } from 'node:fs/promises'
import path from 'node:path'
import { askInteractiveShell } from './login-environment'
import { dumpScript, namesIn, parseDumps, type ShellDump } from './shell-dump'
import type { Environment } from './variables'

/** The functions that the user's profile files define, and the variables that those functions use. */
export type UserFunctions = Omit<ShellDump, 'folder'>

const PROFILES = {
  bash: ['.bashrc', '.bash_profile', '.bash_login', '.profile'],
  zsh: ['.zshrc', '.zprofile', '.zshenv'],
}
/** Commands run in bash, where a function that uses any of this would fail. */
const ONLY_ZSH = /\$\{[(+=~]|^\s*(builtin )?(emulate|autoload|zle|zstyle|compadd|zmodload)\b/m
const MAY_BE_SECRET = /KEY|TOKEN|SECRET|PASSW/i
const COMPLETION = /^_(?!_)/

const zshDump = (mark: string): string =>
  [
    `printf '${mark}Rexports${mark}F-${mark}F'; print -rl -- \${(k)parameters[(R)*export*]}`,
    `for __coppice_n in \${(k)parameters[(R)scalar*]}; do [[ $__coppice_n == (_|ZSH_*) ]] || printf '${mark}Rvariable${mark}F%s${mark}F%s' $__coppice_n "\${(P)__coppice_n}"; done`,
    `for __coppice_n in \${(k)functions}; do printf '${mark}Rfunction${mark}F%s${mark}F' $__coppice_n; functions -- $__coppice_n; done`,
    `printf ${mark}E`,
  ].join('; ')

async function hasProfile(kind: keyof typeof PROFILES, environment: Environment): Promise<boolean> {
  const folder = (kind === 'zsh' && environment.ZDOTDIR) || environment.HOME || environment.USERPROFILE
  if (!folder) return false
  const found = await Promise.allSettled(PROFILES[kind].map((name) => access(path.join(folder, name))))
  return found.some(({ status }) => status === 'fulfilled')
}

async function dumpProfile(
  kind: keyof typeof PROFILES,
  file: string,
  environment: Environment,
): Promise<ShellDump[]> {
  if (!(await hasProfile(kind, environment))) return []
  const mark = randomUUID()
  // A login shell reads `.bashrc` only if the profile says so, and another shell reads nothing else.
  const runs = kind === 'zsh' ? [['-i', '-l']] : [['-i', '-l'], ['-i']]
  const script = kind === 'zsh' ? zshDump(mark) : `(${dumpScript(mark)})`
  const answers = await Promise.all(
    runs.map((flags) => askInteractiveShell(file, flags, script, environment)),
  )
  const dumps = answers.flatMap((answer) => parseDumps(answer ?? '', mark))
  if (kind === 'bash') return dumps
  return dumps.map((dump) => ({
    ...dump,
    functions: new Map([...dump.functions].filter(([, text]) => !ONLY_ZSH.test(text))),
  }))
}

/** Never rejects: a profile that fails or hangs gives no functions. */
export async function readUserFunctions(bash: string, environment: Environment): Promise<UserFunctions> {
  const own = environment.SHELL ?? ''
  const usesZsh = path.isAbsolute(own) && path.basename(own) === 'zsh'
  const dumps = (
    await Promise.all([
      dumpProfile('bash', bash, environment),
      usesZsh ? dumpProfile('zsh', own, environment) : [],
    ]).catch(() => [])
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
