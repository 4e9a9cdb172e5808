import { type Git, GitError } from './run'

export interface Base {
  /** As a person writes it, such as `origin/main`. */
  branch: string
  /** Where HEAD and that branch parted. */
  commit: string
}

/** `null` before the first commit. */
export async function headCommit(git: Git): Promise<string | null> {
  return (await git(['rev-list', '--max-count=1', '--ignore-missing', 'HEAD', '--'])).trim() || null
}

/** What a repository without commits is compared with. Its name depends on the hash function. */
export async function emptyTree(git: Git): Promise<string> {
  return (await git(['hash-object', '-t', 'tree', '--stdin'])).trim()
}

/** A remote's default branch, or else a `main` or `master` that exists. It never asks the network. */
export async function findBase(git: Git): Promise<Base | null> {
  const usual = ['main', 'master']
  const fallbacks = ['refs/heads', 'refs/remotes/origin'].flatMap((at) =>
    usual.map((name) => `${at}/${name}`),
  )
  const output = await git([
    'for-each-ref',
    '--format=%(refname) %(symref)',
    'refs/remotes/*/HEAD',
    ...fallbacks,
  ])
  const refs = output.split('\n').map((line) => line.split(' '))
  const targets = new Map(refs.map(([name = '', target = '']) => [name, target || name]))

  const remoteHeads = [...targets.keys()].filter((name) => name.endsWith('/HEAD'))
  for (const name of new Set(['refs/remotes/origin/HEAD', ...remoteHeads, ...fallbacks])) {
    const ref = targets.get(name)
    const commit = ref && (await mergeBase(git, ref))
    if (ref && commit) return { branch: ref.replace(/^refs\/(heads|remotes)\//, ''), commit }
  }
  return null
}

/** Where HEAD parted from a local branch. */
export async function baseOn(git: Git, branch: string): Promise<Base | null> {
  const commit = await mergeBase(git, `refs/heads/${branch}`)
  return commit ? { branch, commit } : null
}

/** Git fails where the two histories share no commit. */
async function mergeBase(git: Git, ref: string): Promise<string | null> {
  try {
    return (await git(['merge-base', 'HEAD', ref])).trim()
  } catch (error) {
    if (error instanceof GitError) return null
    throw error
  }
}
