import path from 'node:path'
import type { SubmoduleNote } from '#contract/merging'
import type { FileChange } from '../git/diff'
import { type Git, unlessGitFails } from '../git/git'
import { hasPointedAt, isAncestor, isUnpushed } from '../git/log'
import { listIndex, SUBMODULE_MODE } from '../git/ls-files'
import { checkOut } from '../git/merge'
import { setRef } from '../git/refs'
import { fetchCommit } from '../git/remotes'
import { findId, readHead } from '../git/rev-parse'
import { isClean } from '../git/status'
import { openInnerRepository } from '../git/submodules'
import { mapConcurrently } from '../system/concurrency'
import { exists } from '../worktrees/files'
import { FROM_PROJECT } from '../worktrees/submodules'
import type { Checkout } from './merge-context'
import type { MergeRecord } from './record'

/** Where a submodule is checked out. */
type Position = NonNullable<MergeRecord['submodules']>[number]

interface Submodule extends Position {
  /** The commit that the index names. */
  pointer: string
  git: Git
}

/** `null` where the submodule is not initialised. */
export async function openSubmodule({ top, git }: Checkout, name: string): Promise<Git | null> {
  const folder = path.join(top, name)
  return (await exists(path.join(folder, '.git'))) ? unlessGitFails(openInnerRepository(git, folder)) : null
}

/** The submodules that are initialised and have no conflict. */
async function listSubmodules(checkout: Checkout): Promise<Submodule[]> {
  if (!(await exists(path.join(checkout.top, '.gitmodules')))) return []
  const links = (await listIndex(checkout.git)).filter(
    ({ mode, stage }) => mode === SUBMODULE_MODE && stage === 0,
  )
  const found = await mapConcurrently(links, async ({ path: name, id: pointer }) => {
    const git = await openSubmodule(checkout, name)
    const head = git && (await unlessGitFails(readHead(git)))
    return git && head ? [{ path: name, pointer, git, ...head }] : []
  })
  return found.flat()
}

/**
 * Git leaves a submodule where it is when its pointer moves, and staging it then would undo that move. So it counts
 * as work only at a commit that builds on the pointer, and that the branch has never pointed at.
 */
async function isOutOfStep({ git }: Checkout, submodule: Submodule): Promise<boolean> {
  const { commit, pointer } = submodule
  if (commit === pointer) return false
  return !(await isAncestor(submodule.git, pointer, commit)) || hasPointedAt(git, submodule.path, commit)
}

async function hasEdits({ git }: Submodule): Promise<boolean> {
  return !(await unlessGitFails(isClean(git)))
}

/** The submodules that are at a commit which is no work of this checkout. */
export async function listOutOfStep(checkout: Checkout): Promise<string[]> {
  const paths: string[] = []
  for (const one of await listSubmodules(checkout)) if (await isOutOfStep(checkout, one)) paths.push(one.path)
  return paths
}

/** The submodules that are to follow their pointers through a merge. */
export async function readPositions(checkout: Checkout): Promise<Position[]> {
  const positions: Position[] = []
  for (const one of await listSubmodules(checkout)) {
    if (!(await isOutOfStep(checkout, one)))
      positions.push({ path: one.path, commit: one.commit, branch: one.branch })
  }
  return positions
}

/** Moves the clean submodules to their pointers, with commits from `source` and never from the network. */
export async function updateSubmodules(
  checkout: Checkout,
  positions: readonly Position[],
  source: Checkout,
): Promise<void> {
  if (positions.length === 0) return
  for (const one of await listSubmodules(checkout)) {
    const { git, commit, pointer } = one
    const hasStayed = positions.some((before) => before.path === one.path && before.commit === commit)
    if (commit === pointer || !hasStayed || (await hasEdits(one))) continue
    if (!(await findId(git, `${pointer}^{commit}`)))
      await unlessGitFails(fetchCommit(git, path.join(source.top, one.path), pointer, FROM_PROJECT))
    if (!(await findId(git, `${pointer}^{commit}`))) continue
    if (!(await isAncestor(git, commit, pointer))) await setRef(git, keptRef(commit), commit)
    await unlessGitFails(checkOut(git, pointer))
  }
}

/** Undoes `updateSubmodules`, while the index still has the merged pointers. */
export async function restoreSubmodules(checkout: Checkout, positions: readonly Position[]): Promise<void> {
  for (const { path: name, git, commit, pointer } of await listSubmodules(checkout)) {
    const before = positions.find((one) => one.path === name)
    if (!before || before.commit === commit || commit !== pointer) continue
    await unlessGitFails(checkOut(git, before.commit, before.branch))
  }
}

function keptRef(commit: string): string {
  return `refs/coppice/kept/${commit}`
}

/** The commits among the outgoing pointers that the worktree has and no remote branch does. */
export async function listUnpushedPointers(
  checkout: Checkout,
  tree: string,
  outgoing: readonly FileChange[],
): Promise<{ path: string; commit: string }[]> {
  const unpushed = []
  for (const { path: name } of outgoing.filter(({ isSubmodule }) => isSubmodule)) {
    const [git, commit] = [await openSubmodule(checkout, name), await findId(checkout.git, `${tree}:${name}`)]
    if (git && commit && (await unlessGitFails(isUnpushed(git, commit))))
      unpushed.push({ path: name, commit })
  }
  return unpushed
}

/** Each checkout has a repository of its own for a submodule, and a worktree's goes when the worktree does. */
export async function copySubmoduleCommits(
  from: Checkout,
  to: Checkout,
  pointers: readonly { path: string; commit: string }[],
): Promise<void> {
  for (const { path: name, commit } of pointers) {
    const git = await openSubmodule(to, name)
    if (git) await fetchCommit(git, path.join(from.top, name), commit, keptRef(commit))
  }
}

/** What the submodules hold that no commit of the worktree will. */
export async function listSubmoduleNotes(checkout: Checkout): Promise<SubmoduleNote[]> {
  const notes: SubmoduleNote[] = []
  for (const one of await listSubmodules(checkout)) {
    if (await hasEdits(one)) notes.push({ kind: 'edits', path: one.path })
    if (await isOutOfStep(checkout, one)) notes.push({ kind: 'out-of-step', path: one.path })
  }
  return notes
}
