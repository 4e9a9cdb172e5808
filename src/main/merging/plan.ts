import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { MergePreview, Obstacle, Some } from '#contract/merging'
import { commitSnapshot } from '../git/commit'
import { diffTrees, type FileChange } from '../git/diff'
import { isMidOperation } from '../git/head'
import { countAheadAndBehind, findMergeBase, hasMergeCommits, listCommits } from '../git/log'
import { mergeTrees, type TreeMerge } from '../git/merge'
import { findId } from '../git/rev-parse'
import { OLDEST_GIT, readGitVersion } from '../git/version'
import { type Checkout, type MergeContext, openCheckout } from './merge-context'
import { findBaseCheckout, findOverwrittenWork, findUntrackedCollisions } from './obstacles'
import { selectOriginals } from './originals'
import { listSubmoduleNotes, listUnpushedPointers, openSubmodule } from './submodules'
import { listLeftOut, TrialStore } from './uncommitted-work'

const MAX_FILES = 300
const MAX_COMMITS = 50

/** What merging would do, worked out without changing anything. */
export interface MergePlan {
  head: string
  baseCommit: string
  /** The tree of the files on disk. */
  tree: string
  merged: TreeMerge
  uncommitted: FileChange[]
  /** What the merge changes in the worktree. */
  arriving: FileChange[]
  /** The project folder's checkout. */
  project: Checkout
  /** The submodule commits to be merged that are on no remote branch. */
  unpushed: { path: string; commit: string }[]
  preview: Omit<MergePreview, 'check' | 'checks'>
}

function some<Item>(items: Item[]): Some<Item> {
  return { items: items.slice(0, MAX_FILES), count: items.length }
}

function toOverwriteObstacles(folder: string, files: string[]): Obstacle[] {
  return files.length > 0 ? [{ kind: 'overwrite', folder, files: some(files) }] : []
}

async function findObstacles(
  context: MergeContext,
  changes: Record<'uncommitted' | 'arriving' | 'outgoing', FileChange[]>,
  { merged, project, unpushed }: Pick<MergePlan, 'merged' | 'project' | 'unpushed'>,
): Promise<Pick<MergePreview, 'obstacles' | 'originals'>> {
  const update = toOverwriteObstacles(context.top, await findUntrackedCollisions(context, changes.arriving))
  if (await context.isSessionWorking()) update.push({ kind: 'session-working' })
  if (await isMidOperation(context.gitDirectory)) update.push({ kind: 'operation', folder: context.top })
  if (!changes.uncommitted.some((change) => change.path === '.gitmodules')) {
    for (const change of changes.uncommitted) {
      if (change.isSubmodule && change.status === 'added')
        update.push({ kind: 'nested-repository', folder: path.join(context.top, change.path) })
    }
  }

  const blockingMerge = [...update]
  for (const { path: name } of unpushed) {
    if (!(await openSubmodule(project, name)))
      blockingMerge.push({ kind: 'submodule-commit', folder: path.join(context.top, name) })
  }
  const obstacles = { land: blockingMerge, update }
  const baseCheckout = await findBaseCheckout(context)
  if (!baseCheckout) return { obstacles, originals: null }
  if (await isMidOperation(baseCheckout.gitDirectory)) {
    blockingMerge.push({ kind: 'operation', folder: baseCheckout.top })
    return { obstacles, originals: null }
  }
  const overwritten = await findOverwrittenWork(baseCheckout, changes.outgoing)
  const originals = new Set(await selectOriginals(context, baseCheckout, overwritten, merged.tree))
  const endangered = overwritten.filter((file) => !originals.has(file))
  blockingMerge.push(...toOverwriteObstacles(baseCheckout.top, endangered))
  return {
    obstacles,
    originals: originals.size > 0 ? { folder: baseCheckout.top, files: some([...originals]) } : null,
  }
}

export async function planMerge(context: MergeContext): Promise<MergePlan> {
  if (!(await readGitVersion(context.git)).canMergeTrees)
    throw new CommandError('git-too-old', OLDEST_GIT.join('.'))
  const [head, baseCommit] = await Promise.all([
    findId(context.git, 'HEAD'),
    findId(context.git, `refs/heads/${context.base}`),
  ])
  const mergeBase = head && baseCommit && (await findMergeBase(context.git, head, baseCommit))
  if (!head || !baseCommit || !mergeBase) throw new CommandError('no-base', context.name)

  const store = await TrialStore.open(context.services.storage.own('trial-merges'), context)
  try {
    const trial = { ...context, ...store.enter(context) }
    const { git } = trial
    const tree = await store.writeTree(context)
    const merged = await mergeTrees(git, baseCommit, await commitSnapshot(git, tree, head))
    const [uncommitted, files, incoming, arriving, outgoing, counts, ahead, behind] = await Promise.all([
      diffTrees(git, head, tree),
      diffTrees(git, mergeBase, tree),
      diffTrees(git, mergeBase, baseCommit),
      diffTrees(git, tree, merged.tree),
      diffTrees(git, baseCommit, merged.tree),
      countAheadAndBehind(git, head, baseCommit),
      listCommits(git, `${baseCommit}..${head}`, MAX_COMMITS),
      listCommits(git, `${head}..${baseCommit}`, MAX_COMMITS),
    ])
    const project = await openCheckout(context.origin, context.services.environment)
    const unpushed = await listUnpushedPointers(trial, merged.tree, outgoing)
    const hasMerges = await hasMergeCommits(git, `${baseCommit}..${head}`)
    const replayed = counts[0] + Math.min(uncommitted.length, 1)
    const preview = {
      token: `${baseCommit} ${head} ${tree}`,
      name: context.name,
      base: context.base,
      ahead: { items: ahead, count: counts[0] },
      behind: { items: behind, count: counts[1] },
      files: some(files),
      incoming: some(incoming),
      uncommitted: some(uncommitted),
      leftOut: some(await listLeftOut(context)),
      conflicts: merged.conflicts,
      mayRebaseStop: hasMerges || (counts[1] > 0 && replayed > 1),
      submodules: [
        ...(await listSubmoduleNotes(context)),
        ...unpushed.map((one) => ({ kind: 'unpushed' as const, path: one.path })),
      ],
      ...(await findObstacles(trial, { uncommitted, arriving, outgoing }, { merged, project, unpushed })),
    }
    return { head, baseCommit, tree, merged, uncommitted, arriving, project, unpushed, preview }
  } finally {
    await store.remove()
  }
}
