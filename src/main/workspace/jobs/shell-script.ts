import { dumpScript } from '../../system/shell/shell-dump'
import { quoteForShell } from '../../system/shell/quote'

/** What a shell is given before its command. */
interface ShellSetup {
  /** The contents of `CLAUDE_ENV_FILE`. */
  environmentScript: string
  /** The file that `BASH_ENV` names. */
  startupFile: string | undefined
  /** The search path without any carried change, and as the shell is started with it, if that differs. */
  searchPath: { original: string; launched: string } | null
  /** Set only where the shell has no such variable yet. */
  defaults: Record<'exported' | 'unexported', ReadonlyMap<string, string>>
  functions: ReadonlyMap<string, string>
  /** `null` unsets. */
  exported: ReadonlyMap<string, string | null>
  unexported: ReadonlyMap<string, string | null>
  /** These programs run with the `hidden` variables as they were before any of the above was applied. */
  pinned: readonly string[]
  hidden: readonly string[]
  /** Where the shell writes its state, as it was before the command and after. */
  report: { file: string; mark: string; folderOption: '-P' | '-W' } | null
}

/** A function of such a name would change the script around the command, or could not replace the builtin. */
const BUILTINS = new Set(
  'alias bg bind break builtin caller cd command compgen complete continue declare dirs disown echo enable eval exec exit export false fc fg getopts hash help history jobs kill let local logout mapfile popd printf pushd pwd read readarray readonly return set shift shopt source suspend test time times trap true type typeset ulimit umask unalias unset wait'.split(
    ' ',
  ),
)

export const isBuiltin = (name: string): boolean => BUILTINS.has(name)

function assignments(variables: ReadonlyMap<string, string | null>, prefix: string): string[] {
  return [...variables].map(([name, value]) =>
    value === null ? `unset -v ${name}` : `${prefix}${name}=${quoteForShell(value)}`,
  )
}

function defaults(variables: ReadonlyMap<string, string>, prefix: string): string[] {
  return [...variables].map(
    ([name, value]) => `[[ \${${name}+set} ]] || ${prefix}${name}=${quoteForShell(value)}`,
  )
}

/** Keeps the code that restores the hidden variables in `__coppice_restore`. */
function saveOriginals({ hidden, searchPath }: ShellSetup): string[] {
  const saved = hidden.map(
    (name) =>
      `if [[ \${${name}+set} ]]; then __coppice_was_${name}=$${name}; __coppice_restore+='export ${name}="$__coppice_was_${name}";'; else __coppice_restore+='unset -v ${name};'; fi`,
  )
  if (!searchPath) return saved
  // What the sandbox has put in front of the search path stays there.
  return [
    ...saved,
    `__coppice_was_PATH=${quoteForShell(searchPath.original)} __coppice_n=${quoteForShell(searchPath.launched)}`,
    '[[ $PATH != *"$__coppice_n"* ]] || __coppice_was_PATH=${PATH%%"$__coppice_n"*}$__coppice_was_PATH${PATH#*"$__coppice_n"}',
  ]
}

function pin(name: string): string {
  // `which` has to answer for the search path that other commands get.
  return name === 'which'
    ? 'which() ( __coppice_n=$PATH; eval "$__coppice_restore"; PATH=$__coppice_n "$(type -P which || echo /usr/bin/which)" "$@" )'
    : `function ${name} () ( eval "$__coppice_restore"; command ${name} "$@" )`
}

function reporting({ file, mark, folderOption }: NonNullable<ShellSetup['report']>): string[] {
  const dump = dumpScript(mark, folderOption)
  return [
    `__coppice_before=$({ ${dump}; } 2>/dev/null)`,
    // The file is made at the last moment, and never through a link that is already there.
    `__coppice_end() { ( umask 077; set -C; { builtin printf '%s${mark}P%s' "$__coppice_path" "$__coppice_before"; ${dump}; } >${quoteForShell(file)} ); return 0; } 2>/dev/null`,
    // A command may replace this trap, so `__coppice_end` is also called after its last line.
    `trap '{ set +vx; __coppice_end; } 2>/dev/null' EXIT`,
  ]
}

/** The bash code that runs before a command. Values are quoted, so only function definitions are run as code. */
export function setupScript(setup: ShellSetup): string {
  const { startupFile, environmentScript, searchPath, pinned, hidden, report } = setup
  return [
    '__coppice_path=$PATH __coppice_restore=',
    startupFile ? `export BASH_ENV=${quoteForShell(startupFile)}; [[ ! -r $BASH_ENV ]] || . "$BASH_ENV"` : [],
    environmentScript ? `eval ${quoteForShell(environmentScript)}` : [],
    // A carried search path already holds what those files add.
    searchPath ? 'PATH=$__coppice_path' : [],
    saveOriginals(setup),
    '{ :',
    defaults(setup.defaults.exported, 'export '),
    defaults(setup.defaults.unexported, ''),
    setup.functions.size > 0 ? 'shopt -s extglob' : [],
    [...setup.functions.values()].map((text) => `eval ${quoteForShell(text)}`),
    assignments(setup.exported, 'export '),
    assignments(setup.unexported, ''),
    '} 2>/dev/null',
    hidden.length > 0 ? pinned.filter((name) => !isBuiltin(name)).map(pin) : [],
    report ? reporting(report) : [],
  ]
    .flat()
    .join('\n')
}
