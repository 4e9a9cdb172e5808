/**
 * Guesses from a command line's text which top-level names of `/tmp` the line uses. A wrong guess is safe, because
 * the rules and the sandbox use the same guess.
 */

const TOP = String.raw`(?<![\w./-])(?:/tmp|\$TMPDIR|\$\{TMPDIR(?::-/tmp)?\})`
const NAME = String.raw`[^\s/;&|<>()'"\x60:,=*$]+`
const END = String.raw`(?=["']?(?:[\s;&|)]|$))`
const ARGUMENTS = String.raw`[^;&|<>\n]*`

const NAMED = new RegExp(String.raw`(?<![\w.-])/tmp/(${NAME})`, 'g')
const WHOLE = new RegExp(String.raw`${TOP}["']?(?:/?${END}|/[^\s/]*\*)`)
const ENTRY = new RegExp(String.raw`${TOP}"?/(${NAME})/?${END}`, 'g')
const OUTPUT = new RegExp(
  String.raw`(?:>\|?|\s-o|\s--?(?:out|log)[\w-]*[= ])\s*["']?${TOP}"?/(${NAME})${END}`,
  'g',
)
const COPY = new RegExp(String.raw`\b(?:cp|mv)\s${ARGUMENTS}${TOP}"?/(${NAME})["']?\s*(?:[;&|)\n]|$)`, 'g')
const MAKER = new RegExp(String.raw`\b(?:mkdir|touch|tee)\s${ARGUMENTS}`, 'g')

function captures(text: string, pattern: RegExp): string[] {
  return [...text.matchAll(pattern)].map(([, name = '']) => name).filter((name) => !/^\.\.?$/.test(name))
}

/** Whether the line lists, enters or empties the scratch space itself. */
export function usesWholeFolder(command: string, folder: string): boolean {
  return WHOLE.test(command.replaceAll(folder, '/tmp'))
}

/** After `cd /tmp`, any word may be such a name. */
export function mentionedNames(command: string): string[] {
  const words = /\bcd \/tmp\/?(\s|;|&|$)/.test(command) ? captures(command, new RegExp(`(${NAME})`, 'g')) : []
  return [...new Set([...captures(command, NAMED), ...words])]
}

/** Gives a test for `others` and for the names that the line mentions, also with blanks or quotes in them. */
export function isMentioned(command: string, others: Iterable<string>): (name: string) => boolean {
  const names = new Set([...others, ...mentionedNames(command)])
  return (name) => names.has(name) || (/[^\w.-]/.test(name) && command.includes(name))
}

/** The names that the line itself makes, as `> /tmp/test.log` and `mkdir /tmp/out` do. */
export function createdNames(command: string): string[] {
  const made = (command.match(MAKER) ?? []).flatMap((part) => captures(part, ENTRY))
  return [...made, ...captures(command, OUTPUT), ...captures(command, COPY)]
}
