import { readArguments, optionValues } from './options'

/** A command that `xargs` or `find` runs on file names. */
export interface Run {
  command: string[]
  /** The text that each name replaces. Without it, the names are added at the end. */
  placeholder?: string
}

const VALUED = /^-[0rt]*[nPLId]$/

/** What `xargs` runs, or `null` for options that change where its arguments come from. */
export function xargsRun(args: readonly string[]): Run | null {
  let count = 0
  while (args[count]?.startsWith('-')) count += VALUED.test(args[count] ?? '') ? 2 : 1
  const read = readArguments(args.slice(0, count), '0rtn:P:L:I:d: null no-run-if-empty')
  if (!read || optionValues(read, 'd').some((delimiter) => delimiter !== '\\n' && delimiter !== '\n'))
    return null
  const command = count < args.length ? args.slice(count) : ['echo']
  const placeholder = optionValues(read, 'I').at(-1)
  // A later `-n` or `-L` switches `-I` off.
  const isClear =
    placeholder === undefined || (placeholder !== '' && optionValues(read, 'n', 'L').length === 0)
  return isClear ? { command, placeholder } : null
}

/** Takes the `-exec` actions out of the arguments of `find`. Gives `null` if they are ambiguous. */
export function findRuns(args: readonly string[]): { rest: string[]; runs: Run[] } | null {
  const start = args.indexOf('-exec')
  if (start < 0) return { rest: [...args], runs: [] }
  const end = args.findIndex(
    (arg, at) => at > start && (arg === ';' || (arg === '+' && args[at - 1] === '{}')),
  )
  const later = end < 0 ? null : findRuns(args.slice(end + 1))
  if (!later) return null
  // The word may be only the value of a test, as in `-name -exec`.
  if (/^-(?!(o|a|or|and|not|print0?|prune|empty)$)\D/.test(args[start - 1] ?? '')) return null
  return {
    rest: [...args.slice(0, start), '-true', ...later.rest],
    runs: [{ command: args.slice(start + 1, end), placeholder: '{}' }, ...later.runs],
  }
}
