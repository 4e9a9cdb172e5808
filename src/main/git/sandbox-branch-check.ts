import path from 'node:path'
import { findInnermost, isUnder } from '../system/fs/probe'
import type { Launch } from '../system/process/process-tree'

export const WOULD_REPLACE = 'Nothing was run, because git would have to change these protected files:'

/**
 * Takes ranges up to `--`, then paths up to the next, then the command. A name that git does not know is
 * tried on `origin`, as `git switch` would, and then passes.
 */
const CHECK = `ranges=; while [ "$1" != -- ]; do ranges="$ranges $1"; shift; done; shift
changed() (
  range=$1; shift; seen=
  for one; do shift; [ "$one" = -- ] && seen=1; [ "$seen" ] || set -- "$@" "$one"; done
  git --literal-pathspecs -c core.quotePath=false diff --name-only --no-renames "$range" -- "$@" 2>/dev/null
)
for range in $ranges; do
  names=$(changed "$range" "$@" || changed "\${range%..*}..origin/\${range##*..}" "$@")
  [ -z "$names" ] || { printf '%s\\n' '${WOULD_REPLACE}' "$names" >&2; exit 1; }
done
while [ "$1" != -- ]; do shift; done; shift; exec "$@"`

/**
 * Git skips a file that it cannot replace and changes the rest, often with exit code 0. So the commits that
 * a line names are compared first, inside the sandbox.
 */
export function withBranchCheck(
  launch: Launch,
  command: string,
  checkouts: readonly string[],
  protectedPaths: readonly string[],
): Launch {
  const ranges = parseIncomingRanges(command)
  const top = findInnermost(checkouts, launch.cwd)
  if (ranges.length === 0 || !top) return launch
  const paths = protectedPaths.filter(
    (one) => one !== top && isUnder([top], one) && !path.relative(top, one).split(path.sep).includes('.git'),
  )
  if (paths.length === 0) return launch
  const args = ['-c', CHECK, 'sh', ...ranges, '--', ...paths, '--', launch.file, ...launch.args]
  return { ...launch, file: '/bin/sh', args }
}

/** The commit ranges that the line's plain git commands would bring into the working tree. */
function parseIncomingRanges(command: string): string[] {
  if (/<<|\b(cd|pushd)\s/.test(command)) return []
  const unquoted = command.replace(/"[^"]*"|'[^']*'/g, (text) =>
    /[\s;&|]/.test(text) ? '?' : text.slice(1, -1),
  )
  return unquoted.split(/[;&|\n]/).flatMap((part) => {
    const [program, action, ...words] = part.trim().split(/\s+/)
    if (program !== 'git' || words.includes('--')) return []
    const has = (option: RegExp): boolean => words.some((word) => option.test(word))
    const names = words
      .map((word) => (word === '-' ? '@{-1}' : word))
      .filter(
        (word, position) => /^[\p{L}\d_@][\p{L}\d_@{}~^./-]*$/u.test(word) && words[position - 1] !== '-m',
      )
    const last = names.slice(-1)
    switch (action) {
      case 'switch':
      case 'checkout':
        if (has(/^(-[bBcC]|--create)$/)) return names.slice(1).map((name) => `HEAD..${name}`)
        return names.length === 1 ? last.map((name) => `HEAD..${name}`) : []
      case 'reset':
        return has(/^--(hard|merge|keep)$/) ? last.map((name) => `HEAD..${name}`) : []
      case 'rebase':
        return names.map((name) => `HEAD..${name}`)
      case 'merge':
        return names.map((name) => `HEAD...${name}`)
      case 'pull':
        return [`HEAD...${names.length === 2 ? names.join('/') : '@{upstream}'}`]
      case 'cherry-pick':
      case 'revert':
        return names.map((name) => (name.includes('..') ? name : `${name}^..${name}`))
      default:
        return []
    }
  })
}
