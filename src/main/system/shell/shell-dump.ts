import { z } from 'zod'

/** What a shell holds at one moment. */
export interface ShellDump {
  folder: string
  exported: Map<string, string>
  unexported: Map<string, string>
  /** Each function's whole definition. */
  functions: Map<string, string>
}

const VARIABLE_NAME = /^[A-Za-z_]\w*$/
/** No character of such a name means anything to a shell. */
export const FUNCTION_NAME = /^[A-Za-z_][\w:.+-]*$/
const NAME_IN_TEXT = /[A-Za-z_][\w:.+-]*/g
/** The shell's own variables, those of the script around a command, and what is set anew for each command. */
const NOT_STATE =
  /^(_|__coppice\w*|COPPICE_(PROCESS_MARK|COMMAND|SCRIPT_\d+)|BASH(?!_ENV$)\w*|SHELLOPTS|SHLVL|PWD|OLDPWD|PS[0-4]|S?RANDOM|SECONDS|EPOCH\w+|LINENO|FUNCNAME|PIPESTATUS|HISTCMD|E?UID|PPID|GROUPS|DIRSTACK|IFS|OPT(IND|ARG)|TMPDIR|TE?MP|GIT_CONFIG_(COUNT|KEY_\d+|VALUE_\d+))$/

const recordSchema = z.tuple([z.enum(['folder', 'exports', 'variable', 'function']), z.string(), z.string()])

/**
 * Bash code, on one line, that prints the shell's state. It is meant for a subshell. `mark` is a random word that
 * separates the fields, since bash cannot keep NUL in a variable.
 */
export function dumpScript(mark: string, folderOption: '-P' | '-W' = '-P'): string {
  const print = (kind: string, name: string, value = ''): string =>
    `builtin printf '${mark}R%s${mark}F%s${mark}F%s' ${kind} ${name} ${value}`
  // These variables hold this script, and so the mark.
  const isOwn = '[[ $__coppice_n == _ || $__coppice_n == __coppice* || $__coppice_n == BASH_[CE][OX]* ]]'
  return [
    'set +aeuvx -f',
    "IFS=$'\\n'",
    `${print('folder', '-')}; builtin pwd ${folderOption}`,
    `${print('exports', '-')}; builtin compgen -e`,
    `for __coppice_n in $(builtin compgen -v); do ${isOwn} || ${print('variable', '"$__coppice_n"', '"${!__coppice_n}"')}; done`,
    `for __coppice_n in $(builtin compgen -A function); do ${isOwn} || { ${print('function', '"$__coppice_n"')}; builtin declare -f "$__coppice_n"; }; done`,
    `builtin printf ${mark}E`,
  ].join('; ')
}

/** Like `dumpScript`, for zsh. */
export const zshDumpScript = (mark: string): string =>
  [
    `printf '${mark}Rexports${mark}F-${mark}F'; print -rl -- \${(k)parameters[(R)*export*]}`,
    `for __coppice_n in \${(k)parameters[(R)scalar*]}; do [[ $__coppice_n == (_|ZSH_*) ]] || printf '${mark}Rvariable${mark}F%s${mark}F%s' $__coppice_n "\${(P)__coppice_n}"; done`,
    `for __coppice_n in \${(k)functions}; do printf '${mark}Rfunction${mark}F%s${mark}F' $__coppice_n; functions -- $__coppice_n; done`,
    `printf ${mark}E`,
  ].join('; ')

/** The complete dumps in a text, which may be anything at all. */
export function parseDumps(text: string, mark: string): ShellDump[] {
  return text
    .replaceAll('\0', '')
    .split(`${mark}E`)
    .slice(0, -1)
    .map((part) => {
      const dump: ShellDump = { folder: '', exported: new Map(), unexported: new Map(), functions: new Map() }
      let exports = new Set<string>()
      for (const record of part.split(`${mark}R`).slice(1)) {
        const [kind, name = '', value = ''] = recordSchema.safeParse(record.split(`${mark}F`)).data ?? []
        if (kind === 'folder') dump.folder = value.replace(/\n$/, '')
        if (kind === 'exports') exports = new Set(value.split('\n'))
        if (kind === 'variable' && VARIABLE_NAME.test(name) && !NOT_STATE.test(name))
          (exports.has(name) ? dump.exported : dump.unexported).set(name, value)
        if (kind === 'function' && FUNCTION_NAME.test(name) && !NOT_STATE.test(name))
          if (value.startsWith(`${name} ()`)) dump.functions.set(name, value)
      }
      return dump
    })
}

/** The words of some shell code that could name a function or a variable. */
export function namesIn(code: string): Set<string> {
  return new Set([...(code.match(NAME_IN_TEXT) ?? []), ...(code.match(/\w+/g) ?? [])])
}

/** Whether a line may call one of these functions: by name, or from code that it does not show. */
export function mayCall(command: string, functions: ReadonlyMap<string, string>): boolean {
  if (functions.size === 0) return false
  if (/(^|[\s;&|({])(source|eval)\s|(^|[;&|({\n])\s*\.\s/.test(command)) return true
  return [...namesIn(command)].some((name) => functions.has(name))
}
