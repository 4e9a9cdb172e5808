import path from 'node:path'
import type { Goal, MergePreview, Obstacle, Some } from '#contract/merging'
import { Refusal } from '#contract/problems'
import {
  aheadAndBehind,
  changesBetween,
  commitsIn,
  type FileChange,
  idOf,
  partingOf,
} from '../git/comparisons'
import { canMergeTrees, mergeTrees, OLDEST_GIT, type TreeMerge } from '../git/merge-tree'
import { isMidOperation } from '../git/operations'
import { filesInTheWay, holderOfBase, workInTheWay } from './obstacles'
import type { Site } from './site'
import { TrialStore, unsignedCommit } from './trial-store'

const MAX_FILES = 300
const MAX_COMMITS = 50

/** What merging would do, worked out without changing anything. */
export interface Plan {
  head: string
  baseCommit: string
  /** Of the files on disk. */
  tree: string
  merged: TreeMerge
  uncommitted: FileChange[]
  /** What the merge changes in the worktree. */
  arriving: FileChange[]
  preview: Omit<MergePreview, 'check'>
}

function some<Item>(items: Item[]): Some<Item> {
  return { items: items.slice(0, MAX_FILES), count: items.length }
}

function overwriting(folder: string, files: string[]): Obstacle[] {
  return files.length > 0 ? [{ kind: 'overwrite', folder, files: some(files) }] : []
}

async function obstaclesOf(
  site: Site,
  changes: Record<'uncommitted' | 'arriving' | 'landing', FileChange[]>,
): Promise<Record<Goal, Obstacle[]>> {
  const update = overwriting(site.top, await filesInTheWay(site, changes.arriving))
  if (await site.isSessionWorking()) update.push({ kind: 'session-working' })
  if (await isMidOperation(site.gitDirectory)) update.push({ kind: 'operation', folder: site.top })
  if (!changes.uncommitted.some((change) => change.path === '.gitmodules')) {
    for (const change of changes.uncommitted) {
      if (change.isSubmodule && change.status === 'added')
        update.push({ kind: 'nested-repository', folder: path.join(site.top, change.path) })
    }
  }

  const land = [...update]
  const holder = await holderOfBase(site)
  if (holder && (await isMidOperation(holder.gitDirectory)))
    land.push({ kind: 'operation', folder: holder.top })
  else if (holder) land.push(...overwriting(holder.top, await workInTheWay(holder, changes.landing)))
  return { land, update }
}

export async function planOf(site: Site): Promise<Plan> {
  if (!(await canMergeTrees(site.git))) throw new Refusal('git-too-old', OLDEST_GIT.join('.'))
  const [head, baseCommit] = await Promise.all([
    idOf(site.git, 'HEAD'),
    idOf(site.git, `refs/heads/${site.base}`),
  ])
  const parting = head && baseCommit && (await partingOf(site.git, head, baseCommit))
  if (!head || !baseCommit || !parting) throw new Refusal('no-base', site.name)

  const store = await TrialStore.open(site.services.storage.own('trial-merges'), site)
  try {
    const { git } = store.enter(site)
    const tree = await store.treeOf(site)
    const merged = await mergeTrees(git, baseCommit, await unsignedCommit(git, tree, head))
    const [uncommitted, files, incoming, arriving, landing, counts, ahead, behind] = await Promise.all([
      changesBetween(git, head, tree),
      changesBetween(git, parting, tree),
      changesBetween(git, parting, baseCommit),
      changesBetween(git, tree, merged.tree),
      changesBetween(git, baseCommit, merged.tree),
      aheadAndBehind(git, head, baseCommit),
      commitsIn(git, `${baseCommit}..${head}`, MAX_COMMITS),
      commitsIn(git, `${head}..${baseCommit}`, MAX_COMMITS),
    ])
    const preview = {
      token: `${baseCommit} ${head} ${tree}`,
      name: site.name,
      base: site.base,
      ahead: { items: ahead, count: counts[0] },
      behind: { items: behind, count: counts[1] },
      files: some(files),
      incoming: some(incoming),
      uncommitted: some(uncommitted),
      conflicts: merged.conflicts,
      obstacles: await obstaclesOf(site, { uncommitted, arriving, landing }),
    }
    return { head, baseCommit, tree, merged, uncommitted, arriving, preview }
  } finally {
    await store.remove()
  }
}
