import path from 'node:path'
import type { SubmoduleNote } from '#contract/merging'
import { type FileChange, fieldsOf, type GitCall, idOf } from '../git/comparisons'
import { mapConcurrently } from '../system/concurrency'
import { exists } from '../worktrees/files'
import { unlessGitFails } from '../worktrees/git-failures'
import { fetchCommit, hasCommit, innerGit } from '../worktrees/inner-repositories'
import { FROM_PROJECT } from '../worktrees/submodules'
import type { Checkout } from './checkout'

/** Where a submodule is checked out. */
export interface Position {
  path: string
  commit: string
  branch: string | null
}

interface Submodule extends Position {
  /** The commit that the index names. */
  pointer: string
  git: GitCall
}

/** `null` where it is not initialised. */
async function gitOf({ top, gitAt }: Checkout, name: string): Promise<GitCall | null> {
  const folder = path.join(top, name)
  return (await exists(path.join(folder, '.git'))) ? unlessGitFails(innerGit(gitAt, folder)) : null
}

/** Those that are initialised and have no conflict. */
async function submodulesOf(checkout: Checkout): Promise<Submodule[]> {
  if (!(await exists(path.join(checkout.top, '.gitmodules')))) return []
  const entries = fieldsOf(await checkout.git(['ls-files', '-z', '--stage']))
  const links = entries.filter((entry) => entry.startsWith('160000 '))
  const found = await mapConcurrently(links, async (entry) => {
    const [, pointer, name] = /^\d+ (\w+) 0\t(.*)$/s.exec(entry) ?? []
    const git = name && (await gitOf(checkout, name))
    const head = git && (await unlessGitFails(git(['rev-parse', 'HEAD', '--symbolic-full-name', 'HEAD'])))
    if (!pointer || !name || !git || !head) return []
    const [commit = '', ref = ''] = head.split('\n')
    return [{ path: name, pointer, git, commit, branch: /^refs\/heads\/(.+)/.exec(ref)?.[1] ?? null }]
  })
  return found.flat()
}

async function contains(git: GitCall, commit: string, earlier: string): Promise<boolean> {
  return (await unlessGitFails(git(['merge-base', '--is-ancestor', earlier, commit]))) !== null
}

/**
 * Git leaves a submodule where it is when its pointer moves, and staging it then would undo that move. So it counts
 * as work only at a commit that builds on the pointer, and that the branch has never pointed at.
 */
async function isOutOfStep({ git }: Checkout, submodule: Submodule): Promise<boolean> {
  const { commit, pointer } = submodule
  if (commit === pointer) return false
  if (!(await contains(submodule.git, commit, pointer))) return true
  const search = ['log', '-1', '--format=%H', '--no-show-signature', '--full-history']
  const tips = (await idOf(git, 'MERGE_HEAD')) ? ['HEAD', 'MERGE_HEAD'] : ['HEAD']
  const where = [`--find-object=${commit}`, '--ignore-submodules=none', ...tips]
  return (await git([...search, ...where, '--', `:(literal)${submodule.path}`])) !== ''
}

async function hasEdits({ git }: Submodule): Promise<boolean> {
  const status = ['status', '--porcelain', '--untracked-files=normal', '--ignore-submodules=dirty']
  return (await unlessGitFails(git(status))) !== ''
}

/** The submodules that are at a commit which is no work of this checkout. */
export async function outOfStep(checkout: Checkout): Promise<string[]> {
  const paths: string[] = []
  for (const one of await submodulesOf(checkout)) if (await isOutOfStep(checkout, one)) paths.push(one.path)
  return paths
}

/** The submodules that are to follow their pointers through a merge. */
export async function positionsOf(checkout: Checkout): Promise<Position[]> {
  const positions: Position[] = []
  for (const one of await submodulesOf(checkout)) {
    if (!(await isOutOfStep(checkout, one)))
      positions.push({ path: one.path, commit: one.commit, branch: one.branch })
  }
  return positions
}

const CHECKOUT = ['checkout', '--quiet', '--no-recurse-submodules', '--no-overwrite-ignore']

/** Moves the clean ones to their pointers, with commits from `source` and never from the network. */
export async function moveAlong(
  checkout: Checkout,
  positions: readonly Position[],
  source: Checkout,
): Promise<void> {
  if (positions.length === 0) return
  for (const one of await submodulesOf(checkout)) {
    const { git, commit, pointer } = one
    const hasStayed = positions.some((before) => before.path === one.path && before.commit === commit)
    if (commit === pointer || !hasStayed || (await hasEdits(one))) continue
    if (!(await hasCommit(git, pointer)))
      await unlessGitFails(fetchCommit(git, path.join(source.top, one.path), pointer, FROM_PROJECT))
    if (!(await hasCommit(git, pointer))) continue
    if (!(await contains(git, pointer, commit))) await git(['update-ref', keptRef(commit), commit])
    await unlessGitFails(git([...CHECKOUT, '--detach', pointer]))
  }
}

/** Undoes `moveAlong`, while the index still has the merged pointers. */
export async function moveBack(checkout: Checkout, positions: readonly Position[]): Promise<void> {
  for (const { path: name, git, commit, pointer } of await submodulesOf(checkout)) {
    const before = positions.find((one) => one.path === name)
    if (!before || before.commit === commit || commit !== pointer) continue
    await unlessGitFails(git([...CHECKOUT, before.branch ?? before.commit, '--']))
  }
}

function keptRef(commit: string): string {
  return `refs/coppice/kept/${commit}`
}

/** The commits among the landing pointers that the worktree has and no remote branch does. */
export async function unpushedPointers(
  checkout: Checkout,
  tree: string,
  landing: readonly FileChange[],
): Promise<{ path: string; commit: string }[]> {
  const unpushed = []
  for (const { path: name } of landing.filter(({ isSubmodule }) => isSubmodule)) {
    const [git, commit] = [await gitOf(checkout, name), await idOf(checkout.git, `${tree}:${name}`)]
    if (git && commit && (await unlessGitFails(git(['rev-list', '-1', commit, '--not', '--remotes', '--']))))
      unpushed.push({ path: name, commit })
  }
  return unpushed
}

export async function isInitialised(checkout: Checkout, name: string): Promise<boolean> {
  return (await gitOf(checkout, name)) !== null
}

/** Each checkout has a repository of its own for a submodule, and a worktree's goes when the worktree does. */
export async function handOver(
  from: Checkout,
  to: Checkout,
  pointers: readonly { path: string; commit: string }[],
): Promise<void> {
  for (const { path: name, commit } of pointers) {
    const git = await gitOf(to, name)
    if (git) await fetchCommit(git, path.join(from.top, name), commit, keptRef(commit))
  }
}

/** What the submodules hold that no commit of the worktree will. */
export async function leftInSubmodules(checkout: Checkout): Promise<SubmoduleNote[]> {
  const notes: SubmoduleNote[] = []
  for (const one of await submodulesOf(checkout)) {
    if (await hasEdits(one)) notes.push({ kind: 'edits', path: one.path })
    if (await isOutOfStep(checkout, one)) notes.push({ kind: 'out-of-step', path: one.path })
  }
  return notes
}
