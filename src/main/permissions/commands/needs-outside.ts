import { isHarmlessSetting } from '../../git/harmless-settings'
import { programName } from '../shell/wrappers'
import { gitCall, onlyLists } from './git'

const PROGRAMS = /^(gh|glab|ssh|scp|sftp|ssh-add|docker|docker-compose|podman)$/

function changesProtectedSetting(args: readonly string[]): boolean {
  if (args.some((arg) => /^(-f|--file)/.test(arg))) return false
  const [key = '', ...values] = args.filter((arg) => !/^(-|(un)?set$)/.test(arg))
  return args.some((arg) => /^--(global|system|worktree)$/.test(arg)) || !isHarmlessSetting(key, values)
}

/** The name, such as `gh`, of a command that needs keys, sockets or protected files, which the sandbox withholds. */
export function outsideName([first = '', ...args]: readonly string[]): string | null {
  const program = programName(first)
  if (PROGRAMS.test(program)) return program
  if (program !== 'git') return null
  const { rest } = gitCall(args)
  if (rest[0] === 'sparse-checkout' && rest[1] !== 'list') return 'git sparse-checkout'
  const isWriting = rest[0] === 'config' && !onlyLists(rest) && changesProtectedSetting(rest.slice(1))
  return isWriting ? 'git config' : null
}

/** These may leave the sandbox with a command that has to, as in `git push && gh pr create`. */
export function isPlainCommit([program, subcommand = '']: readonly string[]): boolean {
  return program === 'git' && /^(add|commit|push)$/.test(subcommand)
}
