/** These print the content of files unless an option asks only for a summary. */
const BY_DEFAULT = ['diff', 'show', 'range-diff']
const ALWAYS = 'grep blame annotate cat-file format-patch archive fast-export unpack-file'.split(' ')
const ON_REQUEST = 'log whatchanged reflog stash diff-tree diff-index diff-files'.split(' ')
const WHEN_VERBOSE = ['status', 'commit']

/** The subcommands that can print what a file holds. */
export const PRINTING_SUBCOMMANDS = [...BY_DEFAULT, ...ALWAYS, ...ON_REQUEST, ...WHEN_VERBOSE]

/** A search of the changes, as with `-S`, tells about the content too. */
const PATCH =
  /^-([a-zA-Z\d]*[pucUWLSG]|-(patch|unified|cc|dd|binary|check|word-diff|color-words|function-context|diff-merges|remerge-diff|submodule))/
const SUMMARY =
  /^-(s|-(no-patch|stat|shortstat|numstat|name-only|name-status|raw|summary|compact-summary|quiet))(=|$)/

/** Whether a subcommand with its arguments may print what a file holds. */
export function printsContent([subcommand = '', ...args]: readonly string[]): boolean {
  const options = args.slice(0, args.includes('--') ? args.indexOf('--') : undefined)
  const has = (option: RegExp): boolean => options.some((arg) => option.test(arg))
  if (WHEN_VERBOSE.includes(subcommand))
    return has(/^-([a-z]*v[a-z]*|-verbose)$/) && (subcommand === 'status' || has(/^--(dry-run|long)$/))
  if (subcommand === 'stash' && !/^(show|list)$/.test(args[0] ?? '')) return false
  // `stash show` prints a patch with any option that asks for nothing else.
  const byDefault =
    BY_DEFAULT.includes(subcommand) || (subcommand === 'stash' && args[0] === 'show' && has(/^-/))
  if (byDefault) return has(PATCH) || !has(SUMMARY) || subcommand === 'show'
  return ALWAYS.includes(subcommand) || (ON_REQUEST.includes(subcommand) && has(PATCH))
}

/** Whether `git show` prints only the summary of a commit. It still prints all of a file that it is given. */
export function onlySummarises(args: readonly string[]): boolean {
  return !printsContent(['diff', ...args])
}
