import { mkdir, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { type GitSettings, readGitSettings } from '../../git/config-file'
import {
  type Checkout,
  type FoundRepositories,
  listGitDirectories,
  readCheckout,
  readCommonDirectory,
} from '../../git/find-repositories'
import { repositoryTop } from '../../git/repository'
import { isUnder, resolveExisting, tryLstat, tryReaddir, tryReadText } from '../../system/fs/probe'
import { loggedUnlessExisting } from '../../system/log'
import type { Environment } from '../../system/shell/variables'
import type { Confinement } from '../confinement'
import { configHome } from '../plan/hidden-paths'
import { parseAddress } from './addresses'
import { ensureLog, type ProtectedBranches, readCheckedOutBranch, reflogPath } from './protected-branches'

/** Files that point git at another directory. */
export const POINTERS = ['commondir', 'gitdir', 'objects/info/alternates']
export const CONFIGS = ['config', 'config.worktree']
/** The main checkout's own files, which lie among the data that all worktrees share. */
const MAIN_CHECKOUT = ['HEAD', 'index', 'logs/HEAD', 'modules', 'rebase-merge', 'rebase-apply', 'sequencer']

export interface Repository extends Checkout {
  /** The git directory that its worktrees share. */
  common: string
  settings: GitSettings
  /** The user's own file of ignore patterns. */
  excludes: string
}

export interface GitAccess {
  writable: string[]
  guarded: string[]
  /** Git directories that are guarded. */
  directories: string[]
  checkouts: string[]
  repositories: Repository[]
  protectedBranches: ProtectedBranches[]
}

export async function readRepository(
  checkout: Checkout,
  home: string,
  environment: Environment,
): Promise<Repository | null> {
  const { top, own } = checkout
  if (!own) return null
  const common = await readCommonDirectory(own)
  const files = [
    environment.GIT_CONFIG_SYSTEM || '/etc/gitconfig',
    path.join(configHome(home, environment), 'git/config'),
    path.join(home, '.gitconfig'),
    ...(environment.GIT_CONFIG_GLOBAL ? [environment.GIT_CONFIG_GLOBAL] : []),
    path.join(common, 'config'),
    path.join(own, 'config.worktree'),
  ]
  const settings = await readGitSettings(files, home)
  const excludes =
    settings.getAll('core.excludesfile').at(-1) ?? path.join(configHome(home, environment), 'git/ignore')
  return { ...checkout, common, settings, excludes: path.resolve(top, excludes) }
}

/** `.git` could point anywhere, so a git directory counts only if it names this checkout in turn. */
async function pointsBack({ top, own, common, settings }: Repository): Promise<boolean> {
  const dotGit = path.join(top, '.git')
  if (!own || own === dotGit) return own === common
  if (own === common) return settings.getAll('core.worktree').some((one) => path.resolve(own, one) === top)
  const back = await resolveExisting(path.resolve(own, (await tryReadText(path.join(own, 'gitdir'))).trim()))
  return back?.path === dotGit && path.dirname(own) === path.join(common, 'worktrees')
}

async function listOtherCheckoutsBranches({ own, common, settings }: Repository): Promise<string[]> {
  const worktrees = path.join(common, 'worktrees')
  const others = [
    ...(settings.isOn('core.bare') ? [] : [common]),
    ...(await tryReaddir(worktrees)).map(({ name }) => path.join(worktrees, name)),
  ].filter((directory) => directory !== own)
  return (await Promise.all(others.map(readCheckedOutBranch))).filter((ref) => ref !== undefined)
}

/** A repository's git data is writable, apart from what could run a program and what belongs to another checkout. */
export async function planGitAccess(
  workspace: readonly string[],
  found: FoundRepositories,
  home: string,
  environment: Environment,
  { baseBranch }: Confinement,
): Promise<GitAccess> {
  const access: GitAccess = {
    writable: [],
    guarded: [],
    directories: [],
    checkouts: [],
    repositories: [],
    protectedBranches: [],
  }
  const tops = await Promise.all(workspace.map(repositoryTop))
  const around = await Promise.all([...new Set(tops)].filter((top) => top !== undefined).map(readCheckout))
  const nested = found.checkouts.filter(({ top }) => !tops.includes(top))

  async function guardDirectory(top: string): Promise<void> {
    for (const directory of await listGitDirectories(top)) {
      access.directories.push(directory)
      access.guarded.push(...[...POINTERS, ...CONFIGS, 'hooks'].map((name) => path.join(directory, name)))
      const others = path.join(directory, 'worktrees')
      if (await tryLstat(others)) access.guarded.push(others)
    }
  }

  async function open(repository: Repository, own: string): Promise<void> {
    const { top, common, settings } = repository
    access.writable.push(common, own)
    if (own !== common) await guardDirectory(common)
    // A mount cannot protect a file that is missing.
    if (settings.isOn('extensions.worktreeconfig')) {
      await writeFile(path.join(own, 'config.worktree'), '', { flag: 'wx' }).catch(
        loggedUnlessExisting('create config.worktree'),
      )
    }
    // The user has added the main checkout as a folder, so that checkout's git data is writable too.
    if (around.some((other) => other.top !== top && other.own === common)) return
    const others = own === common ? [] : MAIN_CHECKOUT.map((name) => path.join(common, name))
    for (const file of others) if (await tryLstat(file)) access.guarded.push(file)
    if (top !== tops[0]) return

    const base = baseBranch ? [`refs/heads/${baseBranch}`] : []
    const refs = [...new Set([...base, ...(await listOtherCheckoutsBranches(repository))])]
    if (refs.length === 0) return
    await Promise.all(refs.map((ref) => ensureLog(common, ref)))
    for (const log of refs.map((ref) => reflogPath(common, ref)))
      if (await tryLstat(log)) access.guarded.push(log)
    access.protectedBranches.push({ top, common, refs })
  }

  async function guardCheckout(checkout: Checkout): Promise<void> {
    const { top, own } = checkout
    const dotGit = path.join(top, '.git')
    access.checkouts.push(top)
    if (own !== dotGit) access.guarded.push(dotGit)
    const repository = await readRepository(checkout, home, environment)
    if (!own || !repository) return
    await guardDirectory(own)
    access.repositories.push(repository)
    // The scripts in Husky's `_` folder only call the hooks in the folder above.
    const hooks = repository.settings
      .getAll('core.hookspath')
      .map((one) => path.resolve(top, one.replace(/(\.husky)\/_\/?$/, '$1')))
    access.guarded.push(...repository.settings.files, ...hooks.filter((folder) => folder !== top))
    if (around.includes(checkout) && (await pointsBack(repository))) await open(repository, own)
  }

  await Promise.all([...[...around, ...nested].map(guardCheckout), ...found.bare.map(guardDirectory)])
  return access
}

/** Git rewrites a submodule's configuration and its `.git` file whenever it updates that submodule. */
export function listSubmoduleFiles({ repositories, directories }: GitAccess, { git }: Confinement): string[] {
  const updates =
    git?.words.some((word) => /^(submodule|--recurse-submodules)$/.test(word)) ||
    (git && repositories.some(({ settings }) => settings.isOn('submodule.recurse')))
  if (!updates) return []
  const stores = repositories.flatMap(({ own }) => (own ? path.join(own, 'modules') : []))
  return [
    ...directories.filter((one) => isUnder(stores, one)).map((one) => path.join(one, 'config')),
    ...repositories.filter(({ own }) => own && isUnder(stores, own)).map(({ top }) => path.join(top, '.git')),
  ]
}

/** Git LFS pushes to a remote on this machine by copying files into it. */
export async function prepareLocalLfsStores(repositories: readonly Repository[]): Promise<string[]> {
  const stores: string[] = []
  for (const { top, common, settings } of repositories) {
    if (!(await tryLstat(path.join(common, 'lfs')))) continue
    for (const text of [...settings.getAll('remote.url'), ...settings.getAll('remote.pushurl')]) {
      const address = parseAddress(text, top)
      const folders = address?.kind === 'local' ? [path.join(address.path, '.git'), address.path] : []
      for (const folder of folders)
        if (await tryLstat(path.join(folder, 'HEAD'))) stores.push(path.join(folder, 'lfs'))
    }
  }
  await Promise.all(stores.map((store) => mkdir(store).catch(loggedUnlessExisting('create an LFS store'))))
  return stores
}
