import type { CheckoutConflict, ConflictStatus, ConflictStatuses } from '#contract/merging'
import type { Worktree } from '#contract/worktrees'
import { commitSnapshot } from '../git/commit'
import { diffTrees, type FileChange, listPaths } from '../git/diff'
import { unlessGitFails } from '../git/git'
import { countAheadAndBehind, findMergeBase, holdsOwnCommit } from '../git/log'
import { mergeTrees } from '../git/merge'
import { resolveNames } from '../git/rev-parse'
import { readGitVersion } from '../git/version'
import { Locks } from '../system/fs/locks'
import { foldersAbove } from '../system/fs/paths'
import { logged } from '../system/log'
import { relativeTo } from '../worktrees/files'
import { type Checkout, type MergingServices, openCheckout } from './merge-context'
import { hasRecord } from './record'
import { TrialStore } from './uncommitted-work'

/** After this many versions of the checkouts the store is thrown away, so that its objects do not pile up. */
const MAX_VERSIONS = 60

/** One checkout's work, against its base. */
interface Work {
  commit: string
  changes: FileChange[]
  ahead: number
  behind: number
  baseConflicts: string[]
  hasWork: boolean
  hadWork: boolean
}

interface ComparedCheckout {
  worktree: Worktree
  checkout: Checkout
  work: Work
  status: ConflictStatus
}

interface Cache {
  store: TrialStore
  canMerge: boolean
  works: Map<string, Work>
  pairs: Map<string, string[]>
}

/** Whether the changes may conflict: a shared path, a file where the other has a folder, or a new file in a folder that the other moved. */
function overlaps(one: readonly FileChange[], other: readonly FileChange[]): boolean {
  const paths = new Set(listPaths(one))
  const left = new Set(one.flatMap(({ from }) => (from ? foldersAbove(from) : [])))
  return (
    listPaths(other).some((file) => [file, ...foldersAbove(file)].some((name) => paths.has(name))) ||
    other.some(
      (change) => change.status !== 'modified' && foldersAbove(change.path).some((at) => left.has(at)),
    )
  )
}

function addConflict(own: ComparedCheckout, other: Omit<CheckoutConflict, 'files'>, files: string[]): void {
  const shown = files.map((file) => relativeTo(own.worktree.root, own.checkout.top, file))
  if (shown.length > 0) own.status.conflicts.push({ root: other.root, name: other.name, files: shown })
}

/** A conflict with the base also shows against every checkout that has the base's commits. Those checkouts did not cause it. */
function isBaseConflict(file: string, one: Work, other: Work): boolean {
  return one.baseConflicts.includes(file) && !listPaths(other.changes).includes(file)
}

/** Finds out by trial merges which checkouts of a repository conflict. One reading runs at a time. */
export class ConflictStatusReader {
  readonly #reading = new Locks()
  /** By project folder. */
  readonly #caches = new Map<string, Cache>()

  constructor(private readonly services: MergingServices) {}

  /** The project folder comes first in `worktrees`. */
  read(worktrees: readonly Worktree[], open: (root: string) => Promise<Checkout>): Promise<ConflictStatuses> {
    return this.#reading.hold([''], async () => {
      const [main, ...others] = worktrees.filter(({ isMissing }) => !isMissing)
      if (!main || others.length === 0) return { statuses: [], isGitTooOld: false }
      const cache = await this.#openCache(main.root)
      const all: ComparedCheckout[] = []
      for (const worktree of [main, ...others]) {
        // A worktree that is being made or removed just now must not hide the rest.
        const compared = await open(worktree.root)
          .then((checkout) => this.#measure(cache, worktree, checkout))
          .catch(logged('compare a worktree with its base'))
        if (!compared) continue
        if (cache.canMerge) for (const earlier of all) await this.#compare(cache, earlier, compared)
        all.push(compared)
      }
      return { statuses: all.map(({ status }) => status), isGitTooOld: !cache.canMerge }
    })
  }

  close(): Promise<void> {
    return this.#reading.hold([''], async () => {
      await Promise.all([...this.#caches.keys()].map((origin) => this.#clear(origin)))
    })
  }

  async #clear(origin: string): Promise<void> {
    const store = this.#caches.get(origin)?.store
    this.#caches.delete(origin)
    await store?.remove()
  }

  async #openCache(origin: string): Promise<Cache> {
    const known = this.#caches.get(origin)
    if (known && known.works.size < MAX_VERSIONS) return known
    await this.#clear(origin)
    const checkout = await openCheckout(origin, this.services.environment)
    const canMerge = (await readGitVersion(checkout.git)).canMergeTrees
    const store = await TrialStore.open(this.services.storage.own('trial-merges'), checkout)
    const cache: Cache = { store, canMerge, works: new Map(), pairs: new Map() }
    this.#caches.set(origin, cache)
    return cache
  }

  async #measure(
    { store, works, canMerge }: Cache,
    worktree: Worktree,
    opened: Checkout,
  ): Promise<ComparedCheckout> {
    const checkout = store.enter(opened)
    const { git } = checkout
    const ref = worktree.base ? `refs/heads/${worktree.base}` : 'HEAD'
    const names = ['HEAD', 'HEAD^{tree}', ref, `${ref}^{tree}`]
    const [head = '', committed = '', base = '', baseVersion = ''] = await resolveNames(git, ...names)
    const tree = await store.writeOwnTree(checkout)

    const key = `${head} ${tree} ${base} ${worktree.root}`
    let work = works.get(key)
    if (!work) {
      const commit = tree === committed ? head : await commitSnapshot(git, tree, head)
      const mergeBase = await findMergeBase(git, head, base)
      const changes = await diffTrees(git, mergeBase ?? head, tree)
      const [ahead, behind] = await countAheadAndBehind(git, head, base)
      const mayConflict = canMerge && mergeBase !== null && behind > 0 && changes.length > 0
      const merged = mayConflict ? await mergeTrees(git, base, commit) : null
      const baseConflicts = merged?.conflicts ?? []
      const hasWork = baseConflicts.length > 0 || (changes.length > 0 && merged?.tree !== baseVersion)
      // After a merge with git itself, only the reflog shows that the worktree ever had work.
      const hadWork = ahead > 0 || (!hasWork && worktree.base !== null && (await holdsOwnCommit(git)))
      work = { commit, changes, ahead, behind, baseConflicts, hasWork, hadWork }
      works.set(key, work)
    }
    const isUnfinished = await hasRecord({ top: checkout.top, services: this.services })
    const { changes, ahead, behind, hasWork } = work
    const added = changes.reduce((sum, change) => sum + change.added, 0)
    const removed = changes.reduce((sum, change) => sum + change.removed, 0)
    const isMerged = !hasWork && (worktree.wasMerged === true || work.hadWork)
    const facts = {
      added,
      removed,
      ahead,
      behind,
      version: tree,
      baseVersion,
      hasWork,
      isMerged,
      isUnfinished,
    }
    const status = { root: worktree.root, base: worktree.base, ...facts, conflicts: [] }
    const compared = { worktree, checkout, work, status }
    addConflict(compared, { root: null, name: worktree.base ?? '' }, work.baseConflicts)
    return compared
  }

  async #compare({ pairs }: Cache, one: ComparedCheckout, other: ComparedCheckout): Promise<void> {
    // Only one attempt at a task will be merged.
    if (one.worktree.trial && one.worktree.trial === other.worktree.trial) return
    if (!overlaps(one.work.changes, other.work.changes) && !overlaps(other.work.changes, one.work.changes))
      return
    const key = `${one.work.commit} ${other.work.commit}`
    // Unrelated histories cannot be merged at all.
    const conflicts =
      pairs.get(key) ??
      (await unlessGitFails(mergeTrees(one.checkout.git, one.work.commit, other.work.commit)))?.conflicts ??
      []
    pairs.set(key, conflicts)
    const files = conflicts.filter(
      (file) => !isBaseConflict(file, one.work, other.work) && !isBaseConflict(file, other.work, one.work),
    )
    addConflict(one, other.worktree, files)
    addConflict(other, one.worktree, files)
  }
}
