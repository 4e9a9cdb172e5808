import { type FileUse, readArguments, uses } from './options'

/** These run a program, open another file, load code or show the environment. A string that holds one counts too. */
const BEYOND_PRINTING =
  /system\s*\(|getline|ENVIRON|ARG[CV]|SYMTAB|extension\s*\(|@\s*\w+\s*[("]|@\s*\w+::|\\\r?\n/
const TOKEN = /"(?:[^"\\\n]|\\.)*"|(?:,|&&|\|\||[?:])\s*|[^]/g

/** Whether the rest of a program, from a `print` on, sends that statement's output to a file or a command. */
function redirects(rest: string): boolean {
  let depth = 0
  for (const { 0: token, index } of rest.matchAll(TOKEN)) {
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
