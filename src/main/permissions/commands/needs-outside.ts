import { programName } from '../shell/wrappers'
import { gitCall, onlyLists } from './git'

const PROGRAMS = /^(gh|glab|ssh|scp|sftp|ssh-add|docker|docker-compose|podman)$/

/** Without its configuration, git would rename or make the branch and lose its upstream. */
function setsBranchConfig([subcommand = '', ...args]: readonly string[]): boolean {
  const has = (pattern: RegExp): boolean => args.some((arg) => pattern.test(arg))
  if (subcommand === 'branch') return has(/^(-[mMcCut]|--(move|copy|track|(un)?set-upstream).*)$/)
  if (subcommand === 'submodule') return has(/^(add|init|--init)$/)
  return (
    /^(switch|checkout)$/.test(subcommand) &&
    (has(/^(-t|--track.*)$/) || (has(/^-[bBcC]$/) && has(/^origin\//)))
  )
}

/** The name, such as `git push`, of a command that needs keys, sockets or git's own files, which the sandbox withholds. */
export function outsideName([first = '', ...args]: readonly string[]): string | null {
  const program = programName(first)
  if (PROGRAMS.test(program)) return program
  if (program !== 'git') return null
  const { rest } = gitCall(args)
  const [subcommand] = rest
  const isWriting = (subcommand === 'remote' || subcommand === 'config') && !onlyLists(rest)
  return subcommand === 'push' || isWriting || setsBranchConfig(rest) ? `git ${subcommand}` : null
}

/** `git add` and `git commit` may leave the sandbox with the push that follows them. */
export function isPlainCommit([program, subcommand]: readonly string[]): boolean {
  return program === 'git' && (subcommand === 'add' || subcommand === 'commit')
}

const GIT_WORK =
  /^(add|commit|stash|switch|checkout|merge|rebase|pull|reset|restore|cherry-pick|revert|status)$/
/** These print a file, run a program, or aim at the settings themselves. */
const NOT_PLAIN =
  /^(show|-[a-zA-Z]*[pvxsiFt][a-zA-Z]*|--(patch|verbose|exec|strategy|interactive|edit|file|template|upload|pathspec|source).*)$|\.(claude|costrict|mcp)/

/** Git half applies a switch or a merge when the sandbox holds a tracked file still. These may rewrite those. */
export function isGitWork([program = '', subcommand = '', ...args]: readonly string[]): boolean {
  if (program !== 'git') return /^(cd|echo|true|head|tail)$/.test(program)
  const options = args.filter((_, index) => !/^-a?m$/.test(args[index - 1] ?? ''))
  return GIT_WORK.test(subcommand) && !options.some((arg) => NOT_PLAIN.test(arg))
}
