import path from 'node:path'
import type { MergePreview, Obstacle, Some } from '#contract/merging'
import { CommandError } from '#contract/errors'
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
import { type Checkout, checkoutOf } from './checkout'
import { filesInTheWay, holderOfBase, workInTheWay } from './obstacles'
import { originalsAmong } from './originals'
import type { Site } from './merge-context'
import { filesLeftOut } from './staging'
import { isInitialised, leftInSubmodules, unpushedPointers } from './submodules'
import { TrialStore, unsignedCommit } from './trial-store'

const MAX_FILES = 300
const MAX_COMMITS = 50

/** What merging would do, worked out without changing anything. */
export interface MergePlan {
  head: string
  baseCommit: string
  /** Of the files on disk. */
  tree: string
  merged: TreeMerge
  uncommitted: FileChange[]
  /** What the merge changes in the worktree. */
  arriving: FileChange[]
  /** The project folder's checkout. */
  project: Checkout
  /** The submodule commits that land and are on no remote branch. */
  unpushed: { path: string; commit: string }[]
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
  { merged, project, unpushed }: Pick<MergePlan, 'merged' | 'project' | 'unpushed'>,
): Promise<Pick<MergePreview, 'obstacles' | 'originals'>> {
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
  for (const { path: name } of unpushed) {
    if (!(await isInitialised(project, name)))
      land.push({ kind: 'submodule-commit', folder: path.join(site.top, name) })
  }
  const obstacles = { land, update }
  const holder = await holderOfBase(site)
  if (!holder) return { obstacles, originals: null }
  if (await isMidOperation(holder.gitDirectory)) {
    land.push({ kind: 'operation', folder: holder.top })
    return { obstacles, originals: null }
  }
  const inTheWay = await workInTheWay(holder, changes.landing)
  const originals = new Set(await originalsAmong(site, holder, inTheWay, merged.tree))
  land.push(
    ...overwriting(
      holder.top,
      inTheWay.filter((file) => !originals.has(file)),
    ),
  )
  return {
    obstacles,
    originals: originals.size > 0 ? { folder: holder.top, files: some([...originals]) } : null,
  }
}

export async function planOf(site: Site): Promise<MergePlan> {
  if (!(await canMergeTrees(site.git))) throw new CommandError('git-too-old', OLDEST_GIT.join('.'))
  const [head, baseCommit] = await Promise.all([
    idOf(site.git, 'HEAD'),
    idOf(site.git, `refs/heads/${site.base}`),
  ])
  const parting = head && baseCommit && (await partingOf(site.git, head, baseCommit))
  if (!head || !baseCommit || !parting) throw new CommandError('no-base', site.name)

  const store = await TrialStore.open(site.services.storage.own('trial-merges'), site)
  try {
    const trial = { ...site, ...store.enter(site) }
    const { git } = trial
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
    const project = await checkoutOf(site.origin, site.services.environment)
    const unpushed = await unpushedPointers(trial, merged.tree, landing)
    const hasMerges = (await git(['rev-list', '-1', '--merges', `${baseCommit}..${head}`, '--'])) !== ''
    const replayed = counts[0] + Math.min(uncommitted.length, 1)
    const preview = {
      token: `${baseCommit} ${head} ${tree}`,
      name: site.name,
      base: site.base,
      ahead: { items: ahead, count: counts[0] },
      behind: { items: behind, count: counts[1] },
      files: some(files),
      incoming: some(incoming),
      uncommitted: some(uncommitted),
      leftOut: some(await filesLeftOut(site)),
      conflicts: merged.conflicts,
      mayRebaseStop: hasMerges || (counts[1] > 0 && replayed > 1),
      submodules: [
        ...(await leftInSubmodules(site)),
        ...unpushed.map((one) => ({ kind: 'unpushed' as const, path: one.path })),
      ],
      ...(await obstaclesOf(trial, { uncommitted, arriving, landing }, { merged, project, unpushed })),
    }
    return { head, baseCommit, tree, merged, uncommitted, arriving, project, unpushed, preview }
  } finally {
    await store.remove()
  }
}
