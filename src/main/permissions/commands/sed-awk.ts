import { type FileUse, hasOption, readArguments, uses, optionValues } from './options'

const SED_OPTIONS = 'nErsuze: quiet silent regexp-extended null-data separate expression:'
const IN_PLACE = /^(-[nEr]*i|--in-place=?)(\.\w+|~)?$/

/** Where the text closed by `delimiter` ends, or -1. Programs disagree about a delimiter within brackets. */
function endOfPart(script: string, start: number, delimiter: string, isPattern: boolean): number {
  for (let at = start; at < script.length && script[at] !== '\n'; at++) {
    if (script[at] === delimiter) return at + 1
    if (script[at] === '\\') at++
    else if (isPattern && script[at] === '[') {
      const [set] = /^\[\^?\]?(?:\[:\w+:\]|[^\][\n])*\]/.exec(script.slice(at)) ?? []
      if (!set || set.includes(delimiter)) return -1
      at += set.length - 1
    }
  }
  return -1
}

/** Whether a script only prints, deletes and substitutes. Others can read files, write them and run programs. */
function isPlainScript(script: string): boolean {
  let at = 0
  while (at >= 0 && at < script.length) {
    const rest = script.slice(at)
    const [simple] = /^[\s;{}!,$+~\dpPdDnNqQgGhHx=]+/.exec(rest) ?? []
    if (simple) at += simple.length
    else if (rest.startsWith('/')) at = endOfPart(script, at + 1, '/', true)
    else if (/^s[/|#,@:!%]/.test(rest)) {
      const middle = endOfPart(script, at + 2, rest.charAt(1), true)
      at = middle < 0 ? -1 : endOfPart(script, middle, rest.charAt(1), false)
      const [flags] = /^[gpiImM\d]*(?= *([;}\n]|$))/.exec(script.slice(at)) ?? []
      if (at < 0 || flags === undefined) return false
      at += flags.length
    } else return false
  }
  return at >= 0
}

/** The files that `sed` reads or edits, or `null` where it may do more. */
export function sedUses(args: readonly string[]): FileUse[] | null {
  const inPlace = args.findIndex((arg) => IN_PLACE.test(arg))
  if (inPlace > 0 && /^(-\w*e|--|--expression)$/.test(args[inPlace - 1] ?? '')) return null
  // On macOS the backup's ending is an argument of its own.
  const others = inPlace < 0 ? args : args.toSpliced(inPlace, args[inPlace + 1] === '' ? 2 : 1)
  const read = readArguments(others, SED_OPTIONS)
  if (!read) return null
  const scripts = hasOption(read, 'e', 'expression')
    ? optionValues(read, 'e', 'expression')
    : read.operands.splice(0, 1)
  if (scripts.length === 0 || !scripts.every(isPlainScript)) return null
  if (inPlace < 0) return uses('read', read.operands)
  const backup = IN_PLACE.exec(args[inPlace] ?? '')?.[2]
  const backups = backup ? read.operands.map((file) => file + backup) : []
  return read.operands.length > 0 ? uses('write', [...read.operands, ...backups]) : null
}

/** These run a program, open another file, load code or show the environment. A match inside a string counts too. */
const BEYOND_PRINTING =
  /system\s*\(|getline|ENVIRON|ARG[CV]|SYMTAB|extension\s*\(|@\s*\w+\s*[("]|@\s*\w+::|\\\r?\n/
const AWK_TOKEN = /"(?:[^"\\\n]|\\.)*"|(?:,|&&|\|\||[?:])\s*|[^]/g

/** Whether the rest of a program, from a `print` on, sends that statement's output to a file or a command. */
function redirects(rest: string): boolean {
  let depth = 0
  for (const { 0: token, index } of rest.matchAll(AWK_TOKEN)) {
    // A regular expression or a comment may begin here, and hide where the statement ends.
    if (/^[/#"]$/.test(token)) return /[>|]/.test(rest.slice(index))
    if (token === '(') depth++
    else if (token === ')') depth--
    else if (depth <= 0 && /^[>|]$/.test(token)) return true
    else if (depth <= 0 && /^[;}]$/.test(token)) return false
  }
  return false
}

/** The files that a printing `awk` reads, or `null` where it may do more. */
export function awkUses(args: readonly string[]): FileUse[] | null {
  const [program, ...files] = readArguments(args, 'F:v:')?.operands ?? []
  if (program === undefined || BEYOND_PRINTING.test(program)) return null
  // After the program, what looks like an option is a file.
  if (args.at(-1 - files.length) !== program || files.some((file) => /^-./.test(file))) return null
  if (args.slice(args.indexOf(program)).length !== files.length + 1) return null
  const prints = [...program.matchAll(/print/g)]
  return prints.some(({ index }) => redirects(program.slice(index))) ? null : uses('read', files)
}
