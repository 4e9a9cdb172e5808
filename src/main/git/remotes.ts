import { type Git, type ProgramResult, type StartProgram, withVariables } from './git'
import { readLine, runGit, runWithHooks, withSettings } from './runner'

/** Where git itself would push the branch, or else `origin`, or else the first remote. */
export async function findPushRemote(git: Git, branch: string): Promise<string | undefined> {
  const remotes = (await readLine(git, ['remote'])).split('\n').filter(Boolean)
  const keys = [`branch.${branch}.pushRemote`, 'remote.pushDefault', `branch.${branch}.remote`]
  const named = await Promise.all(keys.map((key) => readLine(git, ['config', '--default=', key])))
  return [...named, 'origin', ...remotes].find((name) => remotes.includes(name))
}

/** Pushes with the user's hooks, and never by force. */
export function pushBranch(
  git: Git,
  remote: string,
  branch: string,
  start: StartProgram,
): Promise<ProgramResult> {
  const ref = `refs/heads/${branch}`
  return runWithHooks(git, ['push', '--set-upstream', '--', remote, `${ref}:${ref}`], start)
}

/** Clones only the latest commit. */
export async function cloneLatest(git: Git, address: string, folder: string): Promise<void> {
  await runGit(git, ['clone', '--quiet', '--depth=1', '--', address, folder])
}

/** Copies a commit from the repository in another folder, and keeps it under `ref`. */
export async function fetchCommit(git: Git, folder: string, commit: string, ref: string): Promise<void> {
  const options = ['--quiet', '--no-tags', '--no-recurse-submodules', '--no-auto-gc', '--no-write-fetch-head']
  // Older protocols give only the tips of branches.
  const args = [...withSettings('protocol.version=2'), 'fetch', ...options, '--', folder, `+${commit}:${ref}`]
  await runGit(withVariables(git, { GIT_ALLOW_PROTOCOL: 'file' }), args)
}
