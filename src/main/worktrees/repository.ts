import path from 'node:path'
import { CommandError } from '#contract/errors'
import { foldersUpToRepository, repositoryTop } from '../git/repository'
import { linkedDirectory } from '../git/worktree-link'
import { type Checkout, listCheckouts, localBranches } from '../git/worktree-list'
import { type GitAt, lineOf } from '../git/worktree-run'
import { isInside, movedInto } from '../system/fs/paths'
import { projectFolderName, type StoragePaths } from '../system/storage/paths'
import { realPath } from '../system/fs/real-path'
import { exists } from './files'
import type { WorktreeRecords } from './records'

export interface Parts {
  /** The project folder. */
  origin: string
  storage: StoragePaths
  records: WorktreeRecords
  git: GitAt
}

export interface Linked extends Checkout {
  /** Its own git directory. `null` where the folder is gone or unreadable, or is no worktree of this repository. */
  directory: string | null
}

/** The top of the checkout whose project folder is `root`. It need not exist. */
export async function topOf(origin: string, root: string): Promise<string> {
  const depth = ((await foldersUpToRepository(origin))?.length ?? 1) - 1
  return path.resolve(root, '../'.repeat(depth))
}

/** The repository that a project folder lies in. */
export class Repository implements Parts {
  readonly origin: string
  readonly storage: StoragePaths
  readonly records: WorktreeRecords
  readonly git: GitAt
  /** The top of the project folder's own checkout. */
  readonly top: string
  /** The git directory that all its worktrees share. */
  readonly common: string

  private constructor({ origin, storage, records, git }: Parts, top: string, common: string) {
    this.origin = origin
    this.storage = storage
    this.records = records
    this.git = git
    this.top = top
    this.common = common
  }

  static async open(parts: Parts): Promise<Repository> {
    const { origin, git } = parts
    if (!(await exists(origin))) throw new CommandError('folder-missing', origin)
    const top = await repositoryTop(origin)
    if (!top) {
      await git(origin, ['--version'])
      throw new CommandError('no-repository', origin)
    }
    const common = path.resolve(top, lineOf(await git(top, ['rev-parse', '--git-common-dir'])))
    return new Repository(parts, top, await realPath(common))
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
    return localBranches(this.git, this.top)
  }

  async checkouts(): Promise<{ all: Checkout[]; own: Checkout | undefined; linked: Linked[] }> {
    const all = await listCheckouts(this.git, this.top)
    const others = all.slice(1).filter(({ top }) => top !== this.top)
    const linked = await Promise.all(
      others.map(async (checkout) => {
        const directory = await linkedDirectory(checkout.top).catch(() => null)
        return { ...checkout, directory: directory && isInside(this.common, directory) ? directory : null }
      }),
    )
    // Git lists a submodule's own checkout under the path of its git directory.
    return { all, own: all.find(({ top }) => top === this.top) ?? all[0], linked }
  }

  async linkedAt(root: string): Promise<Linked> {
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
