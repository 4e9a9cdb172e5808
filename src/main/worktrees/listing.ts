import path from 'node:path'
import type { Worktree } from '#contract/worktrees'
import { inFolder, unlessGitFails } from '../git/git'
import { namedDirectory } from '../git/head'
import { BRANCH_PREFIX, findDefaultBase } from '../git/refs'
import type { ListedCheckout } from '../git/worktree'
import { isInside } from '../system/fs/paths'
import { logged } from '../system/log'
import { exists } from './files'
import type { WorktreeRecord } from './records'
import type { LinkedCheckout, Repository } from './repository'
import type { Setups } from './setups'
import { hasEmptySubmodules } from './submodules'

export function projectFolder(origin: string): Worktree {
  return {
    root: origin,
    name: path.basename(origin) || origin,
    kind: 'main',
    branch: null,
    base: null,
    isMissing: false,
    ports: null,
    setup: null,
    trial: null,
    hasEmptySubmodules: false,
  }
}

interface BaseCandidates {
  /** The project folder's checkout. */
  own: ListedCheckout | undefined
  branches: ReadonlyMap<string, string>
}

/** The branch that the worktree started from while that exists, or else the project folder's, or else the default branch. */
export async function chooseBaseBranch(
  { git }: Repository,
  { top, branch, directory }: LinkedCheckout,
  record: WorktreeRecord,
  { own, branches }: BaseCandidates,
): Promise<string | null> {
  const fits = (name: string | null | undefined): name is string =>
    !!name && name !== branch && branches.has(name)
  const known = [record.base, own?.branch].find(fits)
  if (known || record.base !== undefined || !directory) return known ?? null
  const usual = (await unlessGitFails(findDefaultBase(inFolder(git, top))))?.branch
  return [usual, usual?.replace(/^[^/]+\//, '')].find(fits) ?? null
}

/** The other local branches, with those of worktrees last. */
export async function possibleBases(repository: Repository, root: string): Promise<string[]> {
  const [{ branch }, branches] = await Promise.all([repository.linkedAt(root), repository.branches()])
  const rank = (name: string): number =>
    ['main', 'master'].includes(name) ? 0 : name.startsWith(BRANCH_PREFIX) ? 2 : 1
  return [...branches.keys()].filter((name) => name !== branch).sort((one, other) => rank(one) - rank(other))
}

/** The project folder first. `isHidden` names the tops that are half made or half removed. */
export async function listWorktrees(
  repository: Repository,
  setups: Setups,
  isHidden: (top: string) => boolean,
): Promise<{ worktrees: Worktree[]; hasCommit: boolean }> {
  const { git, origin, records } = repository
  const [{ own, linked }, branches, folder] = await Promise.all([
    repository.checkouts(),
    repository.branches(),
    repository.folder(),
  ])
  const describe = async (checkout: LinkedCheckout): Promise<Worktree[]> => {
    const { top, branch, directory } = checkout
    const root = repository.rootIn(top)
    // A worktree of a monorepo need not hold this project at all.
    // A copy of a repository lists the worktrees of the original.
    const isForeign = directory
      ? !isInside(folder, top) && !(await exists(root))
      : !!(await namedDirectory(top).catch(logged('read the link of a worktree')))
    if (isForeign || isHidden(top)) return []
    const record = await records.get(top)
    const isMade = isInside(path.dirname(folder), top)
    const given = isMade ? record.branch : undefined
    const worktree: Worktree = {
      root,
      name:
        (given?.startsWith(BRANCH_PREFIX) ? given.slice(BRANCH_PREFIX.length) : given) ?? path.basename(top),
      kind: isMade ? 'made' : 'other',
      branch,
      base: await chooseBaseBranch(repository, checkout, record, { own, branches }),
      isMissing: !directory,
      ports: record.ports,
      setup: await setups.readState(root, record),
      trial: record.trial ?? null,
      ...(record.wasMerged && { wasMerged: true }),
      hasEmptySubmodules: !!directory && (await hasEmptySubmodules(git, top)),
    }
    return [worktree]
  }
  const main = {
    ...projectFolder(origin),
    branch: own?.branch ?? null,
    hasEmptySubmodules: await hasEmptySubmodules(git, repository.top),
  }
  return { worktrees: [main, ...(await Promise.all(linked.map(describe))).flat()], hasCommit: !!own?.head }
}
