import { mkdir, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { repositoryTop } from '../../git/repository'
import type { Environment } from '../../system/variables'
import { realPath } from '../real-path'
import { configHome } from './credentials'
import { readGitSettings } from './git-config'
import { entriesOf, entryAt, isUnder, placeAt, textAt } from './places'
import { checkoutAt, gitDirectoriesIn, type Checkout, type Survey } from './repositories'

/** What makes git run a program or look elsewhere. */
export const POINTERS = ['commondir', 'gitdir', 'objects/info/alternates']
export const CONFIGS = ['config', 'config.worktree']

/** The branch of a linked worktree. Git replaces a ref by renaming, so its whole folder is writable. */
export interface OwnBranch {
  common: string
  ref: string
}

export interface Repository extends Checkout {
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
  branches: OwnBranch[]
}

export interface GitSurroundings {
  workspace: readonly string[]
  found: Survey
  home: string
  environment: Environment
  /** By git directory. A command can rewrite HEAD, so HEAD does not say which branch is the worktree's. */
  ownBranches: Map<string, string | undefined>
}

/** As little git data as committing needs. */
export async function gitAccess(surroundings: GitSurroundings): Promise<GitAccess> {
  const { workspace, found, home, environment } = surroundings
  const access: GitAccess = {
    writable: [],
    guarded: [],
    directories: [],
    checkouts: [],
    repositories: [],
    branches: [],
  }
  const tops = await Promise.all(workspace.map(repositoryTop))
  const around = await Promise.all([...new Set(tops)].filter((top) => top !== undefined).map(checkoutAt))
  const nested = found.checkouts.filter(({ top }) => !tops.includes(top))
  const userFiles = [
    path.join(home, '.gitconfig'),
    path.join(configHome(home, environment), 'git/config'),
    environment.GIT_CONFIG_GLOBAL || '/etc/gitconfig',
  ]

  async function guardDirectory(top: string): Promise<void> {
    for (const directory of await gitDirectoriesIn(top)) {
      access.directories.push(directory)
      access.guarded.push(...[...POINTERS, ...CONFIGS, 'hooks'].map((name) => path.join(directory, name)))
      const others = path.join(directory, 'worktrees')
      if (await entryAt(others)) access.guarded.push(others)
    }
  }

  async function guardCheckout(checkout: Checkout): Promise<void> {
    const { top, own } = checkout
    const dotGit = path.join(top, '.git')
    access.checkouts.push(top)
    if (own !== dotGit) access.guarded.push(dotGit)
    if (!own) return
    await guardDirectory(own)
    const common = path.resolve(own, (await textAt(path.join(own, 'commondir'))).trim())
    const ownFiles = [path.join(common, 'config'), path.join(own, 'config.worktree')]
    const settings = await readGitSettings([...userFiles, ...ownFiles], home)
    const excludes =
      settings.valuesOf('core.excludesfile').at(-1) ?? path.join(configHome(home, environment), 'git/ignore')
    access.repositories.push({ ...checkout, excludes: path.resolve(top, excludes) })
    // Husky's folder only passes each hook on to the one above it.
    const hooks = settings
      .valuesOf('core.hookspath')
      .map((one) => path.resolve(top, one.replace(/(\.husky)\/_\/?$/, '$1')))
    access.guarded.push(...settings.files, ...hooks.filter((folder) => folder !== top))

    // Only a git directory that names this checkout in turn is opened, since `.git` could point anywhere.
    if (!around.includes(checkout)) return
    if (common !== own) await openWorktree(top, own, common)
    else if (
      own === dotGit ||
      settings.valuesOf('core.worktree').some((one) => path.resolve(own, one) === top)
    ) {
      access.writable.push(own)
    }
  }

  async function openWorktree(top: string, own: string, common: string): Promise<void> {
    const back = await placeAt(path.resolve(own, (await textAt(path.join(own, 'gitdir'))).trim()))
    if (back?.path !== path.join(top, '.git') || path.dirname(own) !== path.join(common, 'worktrees')) return
    access.writable.push(
      own,
      path.join(common, 'objects'),
      path.join(common, 'lfs/objects'),
      path.join(common, 'lfs/tmp'),
    )
    access.guarded.push(path.join(common, 'objects/info'))
    // Where the main checkout is an added folder, its git data is the user's to give.
    if (isUnder(workspace, common)) return guardDirectory(common)

    const { ownBranches } = surroundings
    if (!ownBranches.has(own)) ownBranches.set(own, await branchOf(own))
    const ref = ownBranches.get(own)
    if (ref && ref !== (await branchOf(common))) await openBranch({ common, ref }, access)
  }

  await Promise.all([...[...around, ...nested].map(guardCheckout), ...found.bare.map(guardDirectory)])
  return access
}

async function branchOf(directory: string): Promise<string | undefined> {
  // HEAD is detached during a rebase.
  for (const name of ['HEAD', 'rebase-merge/head-name', 'rebase-apply/head-name']) {
    const ref = /^(?:ref: )?(refs\/heads\/\S+)\s*$/.exec(await textAt(path.join(directory, name)))?.[1]
    if (ref) return ref.includes('/.') ? undefined : ref
  }
  return undefined
}

async function openBranch(branch: OwnBranch, access: GitAccess): Promise<void> {
  const file = path.join(branch.common, branch.ref)
  const log = path.join(branch.common, 'logs', branch.ref)
  const folder = path.dirname(file)
  try {
    if ((await realPath(file)) !== file || (await realPath(log)) !== log) return
    // Packing refs removes their folders, and a commit would make both of these if it could.
    await Promise.all([folder, path.dirname(log)].map((one) => mkdir(one, { recursive: true })))
    await writeFile(log, '', { flag: 'a' })
  } catch {
    return
  }
  const others = (await entriesOf(folder)).filter(
    ({ name }) => name !== path.basename(file) && !name.endsWith('.lock'),
  )
  access.writable.push(folder, log)
  access.guarded.push(...others.map(({ name }) => path.join(folder, name)))
  access.branches.push(branch)
}
