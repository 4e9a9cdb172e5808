import { copyFile, mkdir, mkdtemp, readdir, rm, stat, utimes, writeFile } from 'node:fs/promises'
import path from 'node:path'
import type { GitCall } from '../git/comparisons'
import { unlessMissing } from '../system/errors'
import { makePrivateFolder } from '../system/fs/private-files'
import { pidExists } from '../system/process/process-table'
import type { Checkout } from './checkout'
import { stageWork } from './staging'

/** The same files always give the same commit, and the user needs no identity for it. */
const NOBODY = Object.fromEntries(
  ['AUTHOR', 'COMMITTER'].flatMap((role) => [
    [`GIT_${role}_NAME`, 'Coppice'],
    [`GIT_${role}_EMAIL`, 'coppice@localhost'],
    [`GIT_${role}_DATE`, '4000000000 +0000'],
  ]),
)
/** A split index would put its shared half in the user's git directory. */
const WHOLE_INDEX = ['-c', 'core.splitIndex=false']

/** Git trusts what an index says about files that are older than it, so a copy must not look newer. */
export async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await unlessMissing(stat(from))
  if (!stats) return rm(to, { force: true })
  await copyFile(from, to)
  await utimes(to, stats.atime, Math.floor(stats.mtimeMs / 1000))
}

/** The tree of all that is on disk and not ignored, made through a copy of the index at `index`. */
export async function treeOnDisk(checkout: Checkout, index: string): Promise<string> {
  const { git, gitDirectory } = checkout
  const variables = { GIT_INDEX_FILE: index }
  await copyIndex(path.join(gitDirectory, 'index'), index)
  const add = [...WHOLE_INDEX, '-c', 'core.safecrlf=false', 'add', '--all', '--ignore-errors']
  await stageWork(checkout, add, { variables, expected: [1] })
  return (await git([...WHOLE_INDEX, 'write-tree'], { variables })).trim()
}

export async function unsignedCommit(git: GitCall, tree: string, parent: string): Promise<string> {
  const args = ['commit-tree', '--no-gpg-sign', '-p', parent, '-m', 'Uncommitted work', tree]
  return (await git(args, { variables: NOBODY })).trim()
}

/** An object folder and an index of our own. It reads the user's objects and adds none to them. */
export class TrialStore {
  readonly #folder: string

  private constructor(folder: string) {
    this.#folder = folder
  }

  /** Also removes the stores of processes that have died. */
  static async open(parent: string, { git, top }: Checkout): Promise<TrialStore> {
    const objects = path.resolve(top, (await git(['rev-parse', '--git-path', 'objects'])).trim())
    await makePrivateFolder(parent)
    for (const name of await readdir(parent)) {
      if (!pidExists(parseInt(name, 10))) await rm(path.join(parent, name), { recursive: true, force: true })
    }
    const folder = await mkdtemp(path.join(parent, `${process.pid}-`))
    await mkdir(path.join(folder, 'objects', 'info'), { recursive: true })
    await writeFile(path.join(folder, 'objects', 'info', 'alternates'), `${objects}\n`)
    return new TrialStore(folder)
  }

  /** The same checkout, with a git that writes its objects here. */
  enter(checkout: Checkout): Checkout {
    const own = { GIT_OBJECT_DIRECTORY: path.join(this.#folder, 'objects') }
    return {
      ...checkout,
      git: (args, options) =>
        checkout.git(args, { ...options, variables: { ...options?.variables, ...own } }),
    }
  }

  treeOf(checkout: Checkout): Promise<string> {
    return treeOnDisk(this.enter(checkout), path.join(this.#folder, 'index'))
  }

  remove(): Promise<void> {
    return rm(this.#folder, { recursive: true, force: true })
  }
}
