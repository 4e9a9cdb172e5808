import path from 'node:path'
import type { Git } from './git'
import { readLine } from './runner'

const VERIFY = ['rev-parse', '--quiet', '--verify']

/** The object id of a name such as `HEAD^{tree}`, or `null` where it names nothing. */
export async function findId(git: Git, name: string): Promise<string | null> {
  return (await readLine(git, [...VERIFY, name], { expected: [1] })) || null
}

/** The id of each name. It fails where one names nothing. */
export async function resolveNames(git: Git, ...names: string[]): Promise<string[]> {
  return (await readLine(git, ['rev-parse', ...names])).split('\n')
}

/** Safe for a name that a user typed. `null` for anything that is not a commit. */
export async function findCommit(git: Git, name: string): Promise<string | null> {
  if (/^[-^]|\0/.test(name)) return null
  const id = await readLine(git, [...VERIFY, `${name}^{commit}`], { expected: [1, 128] })
  return /^[0-9a-f]+$/.test(id) ? id : null
}

/** Such as `refs/remotes/origin/main`. Empty where the name is no ref. */
export function findFullName(git: Git, name: string): Promise<string> {
  return readLine(git, [...VERIFY, '--symbolic-full-name', name], { expected: [1, 128] })
}

export async function readHead(git: Git): Promise<{ commit: string; branch: string | null }> {
  const [commit = '', ref = ''] = await resolveNames(git, 'HEAD', '--symbolic-full-name', 'HEAD')
  return { commit, branch: /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? null }
}

/** The path from the top of the checkout to git's folder: empty, or ending in `/`. */
export function readPrefix(git: Git): Promise<string> {
  return readLine(git, ['rev-parse', '--show-prefix'])
}

/** Where the repository keeps one of its own files, such as `info/exclude`. */
export async function locateGitFile(git: Git, name: string): Promise<string> {
  return path.resolve(git.folder, await readLine(git, ['rev-parse', '--git-path', name]))
}

/** The git directory that all of a repository's worktrees share. */
export async function locateCommonDirectory(git: Git): Promise<string> {
  return path.resolve(git.folder, await readLine(git, ['rev-parse', '--git-common-dir']))
}
