import { readdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { NewWorktree } from '#contract/worktrees'
import { inFolder } from '../git/git'
import { findCommit, findFullName } from '../git/rev-parse'
import { readCheckoutStatus } from '../git/status'
import type { NewCheckout } from '../git/worktree'
import { unlessMissing } from '../system/errors'
import { makePrivateFolder } from '../system/fs/private-files'
import { logError } from '../system/log'
import { readArchives } from './archives'
import { addCheckout, completeCheckout } from './checkout'
import { exists } from './files'
import { copyIncluded, findIncluded, requireWithinLimits } from './included'
import { chooseBaseBranch } from './listing'
import { BRANCH_PREFIX, foldName, isWorktreeName, nameFromTask, numbered } from './names'
import type { Repository } from './repository'
import { initSubmodules } from './submodules'
import { takeChanges } from './take-changes'

export interface CreateOptions extends NewWorktree {
  /** The root of the checkout that the worktree is started from. */
  source: string
  task?: string
  name?: string
  base?: string
  trial?: string
  /** Runs after the checkout and before the set-up. */
  prepare?(top: string): Promise<void>
}

export interface Creation {
  signal: AbortSignal
  /** Called with the top before anything is made or removed there. */
  onBegin: (top: string) => void
}

/** The local branch that `from` names or, for a remote one, mirrors. Otherwise the source's own base. */
async function chooseBase(repository: Repository, sourceTop: string, from?: string): Promise<string | null> {
  const [{ own, linked }, branches] = await Promise.all([repository.checkouts(), repository.branches()])
  if (from && !['HEAD', '@'].includes(from)) {
    const ref = await findFullName(inFolder(repository.git, sourceTop), from)
    const name = /^refs\/(?:heads|remotes\/[^/]+)\/(.+)$/.exec(ref)?.[1]
    if (name && branches.has(name)) return name
  }
  const source = linked.find(({ top }) => top === sourceTop)
  if (!source) return own?.branch ?? null
  const record = await repository.records.get(sourceTop)
  return (await chooseBaseBranch(repository, source, record, { own, branches })) ?? source.branch
}

async function planCheckout(
  repository: Repository,
  { name, task = '' }: CreateOptions,
  commit: string,
  reusesBranch: boolean,
): Promise<NewCheckout> {
  const [folder, { all }, branches, archives] = await Promise.all([
    repository.folder(),
    repository.checkouts(),
    repository.branches(),
    readArchives(repository),
  ])
  const ours = [...branches.keys()].filter((branch) => branch.startsWith(BRANCH_PREFIX))
  const taken = [
    ...((await unlessMissing(readdir(folder))) ?? []),
    ...[...all.slice(1), ...archives].map(({ top }) => path.basename(top)),
    ...(reusesBranch ? [] : ours.map((branch) => branch.split('/')[1] ?? '')),
  ].map(foldName)
  const toCheckout = (chosen: string): NewCheckout => {
    const branch = BRANCH_PREFIX + chosen
    const existing = branches.get(branch)
    return { top: path.join(folder, chosen), commit: existing ?? commit, branch, isNewBranch: !existing }
  }

  if (name !== undefined) {
    if (taken.includes(foldName(name))) throw new CommandError('worktree-in-the-way', toCheckout(name).top)
    return toCheckout(name)
  }
  const names = numbered(nameFromTask(task))
  for (;;) {
    const { value } = names.next()
    // Sessions are stored by path, and a new task should not inherit those of a deleted worktree.
    const sessions = repository.storage.project(repository.rootIn(toCheckout(value).top))
    if (!taken.includes(foldName(value)) && !(await exists(sessions))) return toCheckout(value)
  }
}

/** Gives the top of the new worktree. With `reusesBranch`, a branch of its name is checked out as it is. */
export async function createWorktree(
  repository: Repository,
  options: CreateOptions,
  { signal, onBegin }: Creation,
  reusesBranch = false,
): Promise<string> {
  const { records } = repository
  const { source, name, from, trial } = options
  if (name !== undefined && !isWorktreeName(name)) throw new CommandError('bad-worktree-name', name)
  const sourceTop = await repository.presentTop(source)
  const git = inFolder(repository.git, sourceTop)
  const head = await findCommit(git, 'HEAD')
  const commit = from === undefined ? head : await findCommit(git, from)
  if (!commit)
    throw head && from !== undefined
      ? new CommandError('bad-ref', from)
      : new CommandError('no-commit', source)

  const base = options.base ?? (await chooseBase(repository, sourceTop, from))
  const status = await readCheckoutStatus(git)
  const included = await findIncluded(sourceTop, source, status.ignored)
  requireWithinLimits(included)

  const checkout = await repository.exclusively(async () => {
    const place = await planCheckout(repository, options, commit, reusesBranch)
    onBegin(place.top)
    await makePrivateFolder(path.dirname(place.top))
    await addCheckout(repository, place)
    return place
  })
  const { top } = checkout
  await completeCheckout(repository, checkout, async () => {
    const transfer = { git, from: sourceTop, to: top, status }
    const taken = options.takeChanges ? await takeChanges(transfer, commit === head) : undefined
    if (options.submodules) {
      // The task can start without submodules, and the list offers them again.
      await initSubmodules(repository, top, signal).catch((error: unknown) => {
        if (signal.aborted) throw error
        logError('initialise the submodules of a new worktree', error)
      })
    }
    await options.prepare?.(top)
    await records.begin(top, {
      base,
      trial,
      taken,
      copied: await copyIncluded(git, sourceTop, top, included),
    })
    if (options.setup !== undefined)
      await records.remember(repository.origin, { setup: options.setup.trim() })
  })
  return top
}
