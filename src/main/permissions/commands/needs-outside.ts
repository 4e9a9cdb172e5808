import { programName } from '../shell/wrappers'
import { gitCall, onlyLists } from './git'

const PROGRAMS = /^(gh|glab|ssh|scp|sftp|ssh-add|docker|docker-compose|podman)$/

/** The name, such as `git push`, of a command that needs keys, sockets or git's own files, which the sandbox withholds. */
export function outsideName([first = '', ...args]: readonly string[]): string | null {
  const program = programName(first)
  if (PROGRAMS.test(program)) return program
  if (program !== 'git') return null
  const { rest } = gitCall(args)
  const [subcommand] = rest
  const isWriting = (subcommand === 'remote' || subcommand === 'config') && !onlyLists(rest)
  return subcommand === 'push' || isWriting ? `git ${subcommand}` : null
}

/** `git add` and `git commit` may leave the sandbox with the push that follows them. */
export function isPlainCommit([program, subcommand]: readonly string[]): boolean {
  return program === 'git' && (subcommand === 'add' || subcommand === 'commit')
}
