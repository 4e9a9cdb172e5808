import path from 'node:path'
import { CommandError } from '#contract/errors'
import { type Git, inFolder } from '../git/git'
import { listBranches } from '../git/refs'
import { foldersUpToRepository, repositoryTop } from '../git/repository'
import { locateCommonDirectory } from '../git/rev-parse'
import { readGitVersion } from '../git/version'
import { listCheckouts, type ListedCheckout } from '../git/worktree'
import { linkedDirectory } from '../git/worktree-link'
import { isInside, movedInto } from '../system/fs/paths'
import { realPath } from '../system/fs/real-path'
import { logged } from '../system/log'
import { projectFolderName, type StoragePaths } from '../system/storage/paths'
import { exists } from './files'
import type { WorktreeRecords } from './records'

export interface WorktreeServices {
  /** The project folder. */
  origin: string
  storage: StoragePaths
  records: WorktreeRecords
  /** Runs in the project folder. */
  git: Git
}

export interface LinkedCheckout extends ListedCheckout {
  /** The worktree's own git directory. `null` where the folder is gone or unreadable, or is no worktree of this repository. */
  directory: string | null
}

/** The top of the checkout whose project folder is `root`. It need not exist. */
export async function locateTop(origin: string, root: string): Promise<string> {
  const depth = ((await foldersUpToRepository(origin))?.length ?? 1) - 1
  return path.resolve(root, '../'.repeat(depth))
}

/** The repository that a project folder lies in. */
export class Repository implements WorktreeServices {
  readonly origin: string
  readonly storage: StoragePaths
  readonly records: WorktreeRecords
  /** Runs at `top`. */
  readonly git: Git
  /** The top of the project folder's own checkout. */
  readonly top: string
  /** The git directory that all its worktrees share. */
  readonly common: string

  private constructor({ origin, storage, records, git }: WorktreeServices, top: string, common: string) {
    this.origin = origin
    this.storage = storage
    this.records = records
    this.git = inFolder(git, top)
    this.top = top
    this.common = common
  }

  static async open(services: WorktreeServices): Promise<Repository> {
    const { origin, git } = services
    if (!(await exists(origin))) throw new CommandError('folder-missing', origin)
    const top = await repositoryTop(origin)
    if (!top) {
      // A missing git is the first thing to report.
      await readGitVersion(git)
      throw new CommandError('no-repository', origin)
    }
    const common = await locateCommonDirectory(inFolder(git, top))
    return new Repository(services, top, await realPath(common))
  }

  rootIn(top: string): string {
    return movedInto(top, this.top, this.origin)
  }

  /** Where Coppice makes this project's worktrees. */
  folder(): Promise<string> {
    return realPath(path.join(this.storage.home, 'worktrees', projectFolderName(this.origin)))
  }

  /** Git's list of worktrees is not safe against two changes at once. */
  exclusively<Value>(work: () => Promise<Value>): Promise<Value> {
    return this.records.exclusively(this.common, work)
  }

  branches(): Promise<Map<string, string>> {
    return listBranches(this.git)
  }

  async checkouts(): Promise<{
    all: ListedCheckout[]
    own: ListedCheckout | undefined
    linked: LinkedCheckout[]
  }> {
    const all = await listCheckouts(this.git, this.top)
    const others: ListedCheckout[] = []
    for (const checkout of all.slice(1)) {
      // A worktree on the other side of a container is not missing, so it must not be recreated or forgotten.
      const isOurs = !checkout.isOutOfSight || (await this.records.find(checkout.top))
      if (isOurs && checkout.top !== this.top) others.push(checkout)
    }
    const linked = await Promise.all(
      others.map(async (checkout) => {
        const directory = await linkedDirectory(checkout.top).catch(logged('read the link of a worktree'))
        return { ...checkout, directory: directory && isInside(this.common, directory) ? directory : null }
      }),
    )
    // Git lists a submodule's own checkout under the path of its git directory.
    return { all, own: all.find(({ top }) => top === this.top) ?? all[0], linked }
  }

  async linkedAt(root: string): Promise<LinkedCheckout> {
    const found = (await this.checkouts()).linked.find(({ top }) => this.rootIn(top) === root)
    if (!found) throw new CommandError('worktree-missing', root)
    return found
  }

  /** The top of the project folder's checkout, or of a worktree that is there. */
  async presentTop(root: string): Promise<string> {
    if (root === this.origin) return this.top
    const { top, directory } = await this.linkedAt(root)
    if (!directory) throw new CommandError('worktree-missing', root)
    return top
  }
}
