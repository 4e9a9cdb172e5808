import path from 'node:path'
import { hashIn } from '#contract/journal'
import type { Unavailable } from '#contract/review'
import { diffWithDisk, findMoves, type TreeDifference } from '../git/diff'
import { type Git, GitError, unlessGitFails } from '../git/git'
import { findHeadCommit, readCommitTimes } from '../git/log'
import { listUntrackedFiles, SUBMODULE_MODE } from '../git/ls-files'
import { findInCommit, hashEmptyTree, hashFiles, readAsCheckedOut, readBlob } from '../git/objects'
import { findBase, findDefaultBase } from '../git/refs'
import { foldersUpToRepository } from '../git/repository'
import { isInside, shownPath } from '../system/fs/paths'
import { MAX_RECORDED_BYTES } from '../system/storage/file-state'
import type { FileFacts } from './file-facts'
import { ABSENT, type Baseline, type Difference, type Version } from './versions'

/** Past this many new files, none is checked for being a moved one. */
const MAX_RENAME_CANDIDATES = 1000
/** The same for files that were also edited. Their paths go on one command line. */
const MAX_SIMILAR_CANDIDATES = 100
const LINK_MODE = 0o120000
const NO_LINES = { added: 0, removed: 0 }

export interface Repository {
  root: string
  git: Git
  facts: FileFacts
  /** The branch that a worktree is merged into. */
  ownBase?: () => Promise<string | null>
}

function toStatus({ from, oldMode, newMode, counts }: TreeDifference): Difference['status'] {
  if (from) return 'renamed'
  if (oldMode === 0) return 'added'
  if (newMode === 0) return 'deleted'
  return counts?.added === 0 && counts.removed === 0 ? 'mode' : 'modified'
}

/** Each file as a commit has it. */
export class GitBaseline implements Baseline {
  /** The base branch, where the commit is the merge base with it. */
  readonly branch: string | undefined

  private constructor(
    private readonly repository: Repository,
    private readonly commit: string,
    branch?: string,
  ) {
    this.branch = branch
  }

  static async open(
    repository: Repository,
    scope: 'uncommitted' | 'base',
  ): Promise<GitBaseline | Unavailable> {
    const { root, git } = repository
    if (!(await foldersUpToRepository(root))) return 'no-repository'
    try {
      const head = await findHeadCommit(git)
      if (scope === 'uncommitted') return new GitBaseline(repository, head ?? (await hashEmptyTree(git)))
      if (!head) return 'no-commit'
      const own = await repository.ownBase?.()
      const base = own ? await findBase(git, `refs/heads/${own}`) : await findDefaultBase(git)
      return base ? new GitBaseline(repository, base.commit, base.branch) : 'no-base'
    } catch (error) {
      if (error instanceof GitError && error.kind === 'not-installed') return 'no-git'
      throw error
    }
  }

  async differences(): Promise<Difference[]> {
    const { git } = this.repository
    const [listed, untracked] = await Promise.all([diffWithDisk(git, this.commit), listUntrackedFiles(git)])
    const tracked = await this.#withoutTouched(listed)

    // To git, a file that was moved without `git mv` is one deletion and one untracked file.
    const deleted = new Map(tracked.filter(({ newMode }) => newMode === 0).map((one) => [one.path, one]))
    const deletedById = new Map([...deleted.values()].map((one) => [one.oldId, one]))
    const mayBeMoved = deleted.size > 0 && untracked.length <= MAX_RENAME_CANDIDATES
    const ids = await hashFiles(git, mayBeMoved ? untracked : [])
    const paired = new Set<TreeDifference>()
    const unpaired: string[] = []
    const same = untracked.flatMap((file) => {
      const id = ids.get(file) ?? ''
      const old = deleted.get(file) ?? deletedById.get(id)
      if (!old || paired.has(old)) {
        unpaired.push(file)
        return []
      }
      paired.add(old)
      if (old.path !== file) return this.#tracked({ ...old, path: file, from: old.path, counts: NO_LINES })
      // It has only been taken out of the index.
      return old.oldId === id ? [] : this.#tracked({ ...old, newMode: old.oldMode, counts: undefined })
    })
    const gone = [...deleted.values()].filter((one) => !paired.has(one)).map((one) => one.path)
    const mayBeSimilar =
      gone.length > 0 && unpaired.length > 0 && gone.length + unpaired.length <= MAX_SIMILAR_CANDIDATES
    const moves = (mayBeSimilar && (await unlessGitFails(findMoves(git, this.commit, gone, unpaired)))) || []
    const moved = new Set(moves.flatMap((one) => [one.path, one.from]))
    const others = tracked.filter((one) => !paired.has(one) && !moved.has(one.path))
    return [
      ...[...others, ...moves].map((one) => this.#tracked(one)),
      ...same,
      ...unpaired.filter((file) => !moved.has(file)).map((file) => this.#untracked(file)),
    ]
  }

  async earlier(file: string): Promise<Version> {
    const { root, git } = this.repository
    const name = shownPath(root, file)
    const stored = isInside(root, file) ? await findInCommit(git, this.commit, name) : null
    if (!stored) return ABSENT
    if (stored.mode === parseInt(SUBMODULE_MODE, 8)) return { kind: 'folder' }
    if (stored.mode === LINK_MODE) return { kind: 'link', bytes: await readBlob(git, stored.id) }
    if (stored.size > MAX_RECORDED_BYTES) return { kind: 'large', size: stored.size }
    const bytes = await readAsCheckedOut(git, this.commit, name)
    return { kind: 'file', bytes, mode: stored.mode & 0o777 }
  }

  async startTimes(oldest: number): Promise<(file: string) => number> {
    const { root, git } = this.repository
    const times = await readCommitTimes(git, this.commit, oldest)
    return (file) => times.get(shownPath(root, file)) ?? 0
  }

  /** Git's listing cannot say whether a binary file's content differs. */
  async #withoutTouched(listed: TreeDifference[]): Promise<TreeDifference[]> {
    const unsure = listed.filter((one) => !one.counts && !one.from && one.oldMode !== 0 && one.newMode !== 0)
    const paths = unsure.map((one) => one.path)
    const ids = await hashFiles(this.repository.git, paths)
    return listed.flatMap((one) => {
      if (ids.get(one.path) !== one.oldId) return one
      return one.oldMode === one.newMode ? [] : { ...one, counts: NO_LINES }
    })
  }

  #tracked(difference: TreeDifference): Difference {
    const { root, facts } = this.repository
    const { from, oldMode, newMode, oldId, counts } = difference
    return {
      file: path.join(root, difference.path),
      from: from && path.join(root, from),
      status: toStatus(difference),
      isLink: (newMode || oldMode) === LINK_MODE,
      state: () => facts.readState(path.join(root, difference.path)),
      counts: async () => counts ?? NO_LINES,
      async isEarlier(state) {
        const hash = hashIn(state)
        return hash ? facts.isGitObject(hash, oldId) : oldMode === 0 || from !== undefined
      },
    }
  }

  #untracked(name: string): Difference {
    const { root, facts } = this.repository
    const file = path.join(root, name)
    return {
      file,
      status: 'added',
      isLink: false,
      state: () => facts.readState(file),
      counts: (now) => facts.countsSince(null, file, now),
      isEarlier: async (state) => hashIn(state) === undefined,
    }
  }
}
