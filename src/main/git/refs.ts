import { type Git, unlessGitFails } from './git'
import { findMergeBase } from './log'
import { readLine, runGit, withSettings } from './runner'

/** The full name of the branch that is checked out, or `null` for a detached HEAD. */
export async function readHeadRef(git: Git): Promise<string | null> {
  return (await readLine(git, ['symbolic-ref', '--quiet', 'HEAD'], { expected: [1] })) || null
}

/** Starts the name of each branch that Coppice makes. */
export const BRANCH_PREFIX = 'coppice/'

export async function readBranchName(git: Git): Promise<string | null> {
  return (await readHeadRef(git))?.slice('refs/heads/'.length) ?? null
}

/** Safe for a name that a user typed. Names that would read as an option, as HEAD or as a full ref do not count. */
export async function isBranchName(git: Git, name: string): Promise<boolean> {
  if (/^(-|refs\/)|^(HEAD|@)$|\0/i.test(name)) return false
  return (await runGit(git, ['check-ref-format', `refs/heads/${name}`], { expected: [1] })).exitCode === 0
}

/** The branch keeps its reflog and its settings. */
export async function renameBranch(git: Git, from: string, to: string): Promise<void> {
  await runGit(git, ['branch', '--move', '--', from, to])
}

export async function setRef(git: Git, ref: string, id: string, { flush = false } = {}): Promise<void> {
  await runGit(git, [...(flush ? withSettings('core.fsync=reference') : []), 'update-ref', ref, id])
}

/** Fails where the ref is no longer at `from`. */
export async function moveRef(
  git: Git,
  ref: string,
  from: string,
  to: string,
  reason: string,
): Promise<void> {
  await runGit(git, ['update-ref', '-m', reason, ref, to, from])
}

/** With `id`, a ref that is missing or has moved on is left as it is. */
export async function deleteRef(git: Git, ref: string, id?: string): Promise<void> {
  if (id === undefined) await runGit(git, ['update-ref', '-d', ref])
  else await runGit(git, ['update-ref', '-d', ref, id], { expected: [1, 128] })
}

export async function createBranch(git: Git, branch: string, commit: string): Promise<void> {
  await runGit(git, ['branch', '--no-track', branch, commit])
}

/** Also deletes a branch that is not merged. A branch that is checked out or being rebased stays. */
export async function deleteBranch(git: Git, branch: string): Promise<void> {
  await runGit(git, ['branch', '--delete', '--force', branch], { expected: [1] })
}

/** One row for each ref. `args` are options and patterns. */
async function listRefs(git: Git, fields: string[], args: string[]): Promise<string[][]> {
  const format = fields.map((field) => `%(${field})`).join(' ')
  const lines = (await readLine(git, ['for-each-ref', `--format=${format}`, ...args])).split('\n')
  return lines.filter(Boolean).map((line) => line.split(' '))
}

/** The commit of each local branch. */
export async function listBranches(git: Git): Promise<Map<string, string>> {
  const refs = await listRefs(git, ['refname:lstrip=2', 'objectname'], ['refs/heads'])
  return new Map(refs.map(([name = '', commit = '']) => [name, commit]))
}

/** Local branches, then remote ones, then tags, and the newest of each kind first. */
export async function listStartingRefs(git: Git): Promise<string[]> {
  const kinds = ['refs/heads/', 'refs/remotes/', 'refs/tags/']
  const refs = await listRefs(git, ['refname', 'refname:short', 'symref'], ['--sort=-creatordate', ...kinds])
  return kinds.flatMap((kind) =>
    refs.flatMap(([full = '', short = '', target]) => (full.startsWith(kind) && !target ? short : [])),
  )
}

interface Base {
  /** As a person writes it, such as `origin/main`. */
  branch: string
  /** The merge base of HEAD and that branch. */
  commit: string
}

/** `null` where the branch is missing, or shares no commit with HEAD. */
export async function findBase(git: Git, ref: string): Promise<Base | null> {
  const commit = await unlessGitFails(findMergeBase(git, 'HEAD', ref))
  return commit ? { branch: ref.replace(/^refs\/(heads|remotes)\//, ''), commit } : null
}

/** A remote's default branch, or else a `main` or `master` that exists. It never asks the network. */
export async function findDefaultBase(git: Git): Promise<Base | null> {
  const fallbacks = ['refs/heads', 'refs/remotes/origin'].flatMap((at) => [`${at}/main`, `${at}/master`])
  const refs = await listRefs(git, ['refname', 'symref'], ['refs/remotes/*/HEAD', ...fallbacks])
  const targets = new Map(refs.map(([name = '', target = '']) => [name, target || name]))

  const remoteHeads = [...targets.keys()].filter((name) => name.endsWith('/HEAD'))
  for (const name of new Set(['refs/remotes/origin/HEAD', ...remoteHeads, ...fallbacks])) {
    const ref = targets.get(name)
    const base = ref && (await findBase(git, ref))
    if (base) return base
  }
  return null
}
