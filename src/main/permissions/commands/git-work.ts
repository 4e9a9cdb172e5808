import type { GitWork } from '../policy'
import type { Step } from '../shell/steps'
import { programName } from '../shell/wrappers'
import { gitCall, onlyLists } from './git'

const PUSHES_MANY = /^--(all|branches|mirror|tags|prune)$|\*|^\+?:$/

/** What the git commands that a line shows may do with the user's credentials. Nothing, if they only read. */
export function gitWorkIn(steps: readonly Step[]): GitWork | undefined {
  const calls = steps.flatMap((step) => {
    if (step.kind !== 'command' || programName(step.words[0]?.text ?? '') !== 'git') return []
    const { rest } = gitCall(step.words.slice(1).map(({ text }) => text))
    return onlyLists(rest)
      ? []
      : { rest, isKnown: !step.addsArguments && step.words.every(({ isKnown }) => isKnown) }
  })
  if (calls.length === 0) return undefined
  const words = calls.flatMap(({ rest }) => rest)
  const pushes = calls.filter(({ rest }) => rest[0] === 'push' || (rest[0] === 'lfs' && rest[1] === 'push'))
  if (pushes.length === 0) return { words }
  if (pushes.some(({ rest, isKnown }) => !isKnown || rest.some((word) => PUSHES_MANY.test(word))))
    return { words, pushes: 'any' }
  // A push of HEAD is of whichever branch the line has switched to.
  const naming = calls.filter(({ rest }) => /^(push|switch|checkout|branch)$/.test(rest[0] ?? ''))
  return {
    words,
    pushes: naming.flatMap(({ rest }) => rest.slice(1)).map((word) => word.replace(/^\+|^.*:/, '')),
  }
}

const GIT_WORK =
  /^(add|commit|stash|switch|checkout|merge|rebase|pull|reset|restore|cherry-pick|revert|fetch|push|branch|submodule|log|rev-parse)$/
/** These print a file, run a program, or aim at the settings themselves. */
const NOT_PLAIN =
  /^(show|foreach|-[a-zA-Z]*[pvxsiFtL].*|--(patch|verbose|exec|strategy|interactive|edit|file|template|upload|receive|pathspec|source|output).*)$|\.(claude|costrict|mcp)/

/** Git half applies a switch or a merge when the sandbox holds a tracked file still. These may rewrite those. */
export function isGitWork([program = '', subcommand = '', ...args]: readonly string[]): boolean {
  if (program !== 'git') return /^(cd|echo|true|head|tail)$/.test(program)
  if (subcommand === 'status') return !args.some((arg) => /^(-\w*v|--verbose)/.test(arg))
  const options = args.filter((_, index) => !/^-a?m$/.test(args[index - 1] ?? ''))
  return GIT_WORK.test(subcommand) && !options.some((arg) => NOT_PLAIN.test(arg))
}
