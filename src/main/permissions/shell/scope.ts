import type { Binding, CommandStep, Scope, Word } from './types'

const PLAIN_ASSIGNMENT = /^([A-Za-z_]\w*)=/
const OTHER_SETTERS =
  /^(export|declare|local|readonly|typeset|unset|mapfile|readarray|getopts|let|read|printf)$/
/** Names in capitals belong to the environment and the shell, except for these. */
const OWN_CAPITALS =
  /^([A-Z]|(MERGE_|GIT_ROOT_)?BASE(_REF|_SHA|_BRANCH)?|MB|BRANCH|HEAD_SHA|SHA|REV|REF|COMMITS?|RANGE|TAG|FILES?|CHANGED|DIR|ROOT|REPO|SRC|OUT|START|END|LINE|COUNT|NAME|OLD|NEW|PATTERN)$/

/** Whether a variable has no meaning for the shell or for programs, unlike `PATH`, `IFS` and `https_proxy`. */
export function isOwnVariable(name: string): boolean {
  return (
    OWN_CAPITALS.test(name) ||
    (/^[a-z_][a-z\d_]*$/.test(name) && !/proxy|config|^(cd|f|man|module_)?path$/.test(name))
  )
}

export function assignedName({ raw }: Word): string | undefined {
  return PLAIN_ASSIGNMENT.exec(raw)?.[1]
}

/** The variables of a plain `read`, or `null` for any other command. */
export function readVariables({ assignments, words }: CommandStep): string[] | null {
  const [name, ...rest] = words.map(({ raw }) => raw)
  const names = rest
    .join(' ')
    .replace(/^(-r )?(-r?d (''|""|\$'\\0') )?(-r )?/, '')
    .split(' ')
  const isPlain = assignments.every((word) => word.isKnown && assignedName(word) === 'IFS')
  return name === 'read' && isPlain && names.every(isOwnVariable) ? names : null
}

export function bind({ bindings }: Scope, name: string, binding: Binding): void {
  bindings.set(name, [...(bindings.get(name) ?? []), binding])
}

/** Records what a command does to variables, and gives the names that it is known to set. */
export function bindVariables(step: CommandStep): string[] {
  const { assignments, words, scope } = step
  const read = readVariables(step)
  if (read) {
    const isWholeLine = read.length === 1 && assignments.every(({ text }) => text === 'IFS=')
    for (const name of read) bind(scope, name, { kind: 'read', isWholeLine, at: step })
    return read
  }
  const [program, option] = words.map(({ text }) => text)
  const isSetter = OTHER_SETTERS.test(program ?? '') && (program !== 'printf' || option?.startsWith('-v'))
  const names: string[] = []
  for (const word of program === undefined ? assignments : isSetter ? words : []) {
    // Braces have made several words of what the shell takes as one value.
    const isWhole =
      program === undefined && assignments.filter(({ start }) => start === word.start).length === 1
    const name = isWhole ? assignedName(word) : undefined
    if (name) names.push(name)
    const binding: Binding = name ? { kind: 'assignment', word, at: step } : { kind: 'unknown' }
    bind(scope, name ?? /[A-Za-z_]\w*/.exec(word.text.replace(/^-v/, ''))?.[0] ?? '', binding)
  }
  return names
}
