import { readdir } from 'node:fs/promises'
import path from 'node:path'
import { CommandError } from '#contract/errors'
import type { NewWorktree, StartChoices } from '#contract/worktrees'
import { inFolder } from '../git/git'
import { BRANCH_PREFIX, listStartingRefs } from '../git/refs'
import { foldersUpToRepository } from '../git/repository'
import { findCommit, findFullName } from '../git/rev-parse'
import { readCheckoutStatus } from '../git/status'
import type { NewCheckout } from '../git/worktree'
import { unlessMissing } from '../system/errors'
import { makePrivateFolder } from '../system/fs/private-files'
import { logError } from '../system/log'
import type { Shell } from '../system/shell/shell'
import { readArchives } from './archives'
import { requireFreeBranch } from './branch-names'
import { addCheckout, completeCheckout } from './checkout'
import { copyIncluded, findIncluded, requireWithinLimits, takeChanges } from './copied-files'
import { exists, relativeTo, SHOWN_PATHS } from './files'
import { chooseBaseBranch } from './listing'
import { findFreeBranch, foldName, isWorktreeName, nameFromTask, numbered } from './names'
import type { Repository } from './repository'
import { initSubmodules, listSubmoduleFolders } from './submodules'

/** For each language, its lock files, of which the first that exists counts. */
const INSTALLERS: Record<string, string>[] = [
  {
    'pnpm-lock.yaml': 'pnpm install --frozen-lockfile',
    'bun.lock': 'bun install --frozen-lockfile',
    'bun.lockb': 'bun install --frozen-lockfile',
    'yarn.lock': 'yarn install',
    'package-lock.json': 'npm ci',
    'npm-shrinkwrap.json': 'npm ci',
    'deno.lock': 'deno install',
  },
  {
    'uv.lock': 'uv sync',
    'poetry.lock': 'poetry install',
    'pdm.lock': 'pdm sync',
    'Pipfile.lock': 'pipenv sync',
  },
  { 'Cargo.lock': 'cargo fetch' },
  { 'go.sum': 'go mod download' },
  { 'Gemfile.lock': 'bundle install' },
  { 'composer.lock': 'composer install' },
  { 'mix.lock': 'mix deps.get' },
]

/** From the lock files in the first of the folders that has any. Empty for none. */
async function suggestSetup(folders: readonly string[], canChain: boolean): Promise<string> {
  for (const [up, folder] of folders.entries()) {
    const names = new Set(await readdir(folder))
    const commands = INSTALLERS.flatMap(
      (installers) => Object.entries(installers).find(([name]) => names.has(name))?.[1] ?? [],
    )
    if (commands.length === 0) continue
    // A package of a monorepo is installed from where the lock file is.
    if (up > 0) commands.unshift(`cd ${'../'.repeat(up).slice(0, -1)}`)
    return commands.join(canChain ? ' && ' : '; ')
  }
  return ''
}

/** What the user can choose from for a worktree that starts from `source`. */
export async function listStartChoices(
  repository: Repository,
  source: string,
  shell: Shell,
): Promise<StartChoices> {
  const { git, records, origin } = repository
  const top = await repository.presentTop(source)
  const { changed, conflicted, untracked, ignored } = await readCheckoutStatus(inFolder(git, top))
  const included = (await findIncluded(top, source, ignored)).slice(0, SHOWN_PATHS)
  const canChain = shell.kind !== 'windows-powershell'
  const folders = (await foldersUpToRepository(source)) ?? []
  return {
    refs: await listStartingRefs(inFolder(git, top)),
    uncommitted: new Set([...changed, ...conflicted, ...untracked]).size,
    included: included.map((one) => relativeTo(source, top, one.path)),
    setup: (await records.readCommands(origin)).setup ?? (await suggestSetup(folders, canChain)),
    hasSubmodules: (await listSubmoduleFolders(git, top)).length > 0,
  }
}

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
  { name, task = '', branch: wanted, trial }: CreateOptions,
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
  const given = wanted && trial ? findFreeBranch(wanted, branches.keys()) : wanted
  if (given) await requireFreeBranch(repository, given)
  const toCheckout = (chosen: string): NewCheckout => {
    const branch = given ?? BRANCH_PREFIX + chosen
    const existing = branches.get(branch)
    return { top: path.join(folder, chosen), commit: existing ?? commit, branch, isNewBranch: !existing }
  }

  if (name !== undefined) {
    if (taken.includes(foldName(name))) throw new CommandError('worktree-in-the-way', toCheckout(name).top)
    return toCheckout(name)
  }
  const names = numbered(nameFromTask(given ?? task))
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
  if (!commit && head && from !== undefined) throw new CommandError('bad-ref', from)
  if (!commit) throw new CommandError('no-commit', source)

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
    const copied = await copyIncluded(git, sourceTop, top, included)
    const naming = options.branch
      ? { branch: checkout.branch ?? undefined }
      : { isNamedByTask: name === undefined }
    await records.begin(top, { base, trial, taken, copied, ...naming })
    if (options.setup !== undefined)
      await records.remember(repository.origin, { setup: options.setup.trim() })
  })
  return top
}
