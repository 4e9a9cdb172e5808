import path from 'node:path'
import { type FileChange, hashIn } from '#contract/journal'
import { fileChange } from '../../../permissions/commands/file-commands'
import { gitCall } from '../../../permissions/commands/git'
import type { Places } from '../../../permissions/shell/steps'
import { unquoted } from '../../../permissions/shell/patterns'
import { matchNamed, type PathMatcher } from './named-paths'

/** Says whether a command could have made a change. `all` holds every change that was found with it. */
export type Claim = (change: FileChange, all: readonly FileChange[]) => boolean

/** A path that a variable, a substitution or another command fills in. */
export const ANY_PATH = '**'

const isOption = (arg: string): boolean => arg.startsWith('-')

/** The kind of change that each program makes. */
function findEffect(program: string): Claim {
  if (/^(rm|rmdir|unlink|find)$/.test(program)) return ({ after }) => !after
  if (program === 'mkdir') return ({ after }) => after?.kind === 'folder'
  if (program === 'chmod') return ({ before, after }) => hashIn(before) === hashIn(after)
  return program === 'sed' ? ({ after }) => after !== null : () => true
}

/** `mv a.js src` says nothing about the files that `src` already had. */
async function claimTransfer(
  program: string,
  { sources, target }: { sources: string[]; target: string },
  places: Places,
): Promise<Claim> {
  const [isSource, isTarget, isPlaced] = await Promise.all([
    matchNamed(program === 'mv' ? sources : [], places),
    matchNamed([target], places),
    matchNamed(
      sources.map((source) => `${target}/${path.posix.basename(source)}`),
      places,
    ),
  ])
  let isTargetNew: boolean | undefined
  return ({ path: file, after }, all) => {
    if (isSource(file) && (!after || !sources.some((source) => source.includes(ANY_PATH)))) return true
    if (isPlaced(file) || isTarget(file) === 'same') return true
    isTargetNew ??= all.some((other) => !other.before && isTarget(other.path) === 'same')
    return isTargetNew && isTarget(file) !== null
  }
}

/** `git rm`, `git mv` and `git restore` write only what they name. */
function asFileCommand(args: readonly string[]): { program: string; args: string[]; folder: string } | null {
  const { rest, folders } = gitCall(args)
  const [subcommand = '', ...others] = rest
  const folder = unquoted(path.join('.', ...folders))
  if (subcommand === 'rm' || subcommand === 'mv') return { program: subcommand, args: others, folder }
  const isRestore = subcommand === 'restore' || (subcommand === 'checkout' && others.includes('--'))
  return isRestore ? { program: 'tee', args: others, folder } : null
}

/** What a command that works on named files could have done, or `null` for any other. `args` are shell patterns. */
export async function claimFiles(program: string, args: string[], places: Places): Promise<Claim | null> {
  const inGit = program === 'git' && asFileCommand(args)
  if (inGit) {
    const from = places.map((place) => place && path.resolve(place, inGit.folder))
    // Git takes a quoted glob as one too, in any folder.
    const paths = inGit.args.map((arg) => (/\\\*/.test(arg) ? `${ANY_PATH}/${unquoted(arg)}` : arg))
    return claimFiles(inGit.program, paths, from)
  }
  const change = fileChange(program, args)
  const isSed = program === 'sed'
  if (!change || (isSed && !args.some((arg) => /^(-[a-zA-Z]*i|--in-place)/.test(arg)))) return null
  if (change.copies) return claimTransfer(program, change.copies, places)

  const named = change.files.map((use) => use.path)
  // The first operand of `sed` is its script, which may hold a variable.
  const files = isSed ? args.filter((arg) => !isOption(arg)).slice(1) : named
  const backups = isSed ? files.map((file) => `${file}?*`) : []
  const isNamed: PathMatcher = await matchNamed(program === 'find' ? [...files, '.'] : files, places)
  const isBackup = await matchNamed(backups, places)
  const hasEffect = findEffect(program)
  return (one, all) =>
    (isNamed(one.path) !== null || (!one.before && isBackup(one.path) === 'same')) && hasEffect(one, all)
}
