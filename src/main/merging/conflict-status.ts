import type { Clash, Standing, Standings } from '#contract/merging'
import type { Worktree } from '#contract/worktrees'
import { aheadAndBehind, changesBetween, type FileChange, partingOf, pathsOf } from '../git/comparisons'
import { canMergeTrees, mergeTrees } from '../git/merge-tree'
import { isMidOperation } from '../git/operations'
import { Locks } from '../system/fs/locks'
import { foldersAbove } from '../system/fs/paths'
import { pathFrom } from '../worktrees/files'
import { unlessGitFails } from '../worktrees/git-failures'
import { type Checkout, checkoutOf } from './checkout'
import { hasRecord } from './record'
import type { MergingServices } from './merge-context'
import { TrialStore, unsignedCommit } from './trial-store'

/** After this many versions of the checkouts the store is thrown away, so that its objects do not pile up. */
const MAX_VERSIONS = 60

/** One checkout's work, against its base. */
interface Work {
  commit: string
  changes: FileChange[]
  ahead: number
  behind: number
  baseConflicts: string[]
}

interface Measured {
  worktree: Worktree
  checkout: Checkout
  work: Work
  clashes: Clash[]
  isUnfinished: boolean
}

interface Bench {
  origin: string
  store: TrialStore
  canMerge: boolean
  works: Map<string, Work>
  pairs: Map<string, string[]>
}

/** Besides a shared path: a file where the other has a folder, or a new file in a folder that the other moved. */
function reaches(one: readonly FileChange[], other: readonly FileChange[]): boolean {
  const paths = new Set(pathsOf(one))
  const left = new Set(one.flatMap(({ from }) => (from ? foldersAbove(from) : [])))
  return (
    pathsOf(other).some((file) => [file, ...foldersAbove(file)].some((name) => paths.has(name))) ||
    other.some(
      (change) => change.status !== 'modified' && foldersAbove(change.path).some((at) => left.has(at)),
    )
  )
}

function clashOf({ worktree, checkout }: Measured, other: Omit<Clash, 'files'>, files: string[]): Clash[] {
  const shown = (file: string): string => pathFrom(worktree.root, checkout.top, file)
  return files.length > 0 ? [{ ...other, files: files.map(shown) }] : []
}

/** A conflict with the base also shows against every checkout that has the base's commits. It is not theirs. */
function isBorrowed(file: string, one: Work, other: Work): boolean {
  return one.baseConflicts.includes(file) && !pathsOf(other.changes).includes(file)
}

/** Finds out by trial merges how the checkouts of a repository stand. One reading runs at a time. */
export class StandingsReader {
  readonly #services: MergingServices
  readonly #reading = new Locks()
  #bench: Bench | undefined

  constructor(services: MergingServices) {
    this.#services = services
  }

  /** The project folder comes first in `worktrees`. */
  read(worktrees: readonly Worktree[]): Promise<Standings> {
    return this.#reading.hold([''], async () => {
      const [main, ...others] = worktrees.filter(({ isMissing }) => !isMissing)
      if (!main || others.length === 0) return { standings: [], isGitTooOld: false }
      const bench = await this.#benchFor(main.root)
      const all: Measured[] = []
      for (const worktree of [main, ...others]) {
        // One that is being made or taken away just now must not hide the rest.
        const measured = await this.#measure(bench, worktree).catch(() => null)
        if (!measured) continue
        if (bench.canMerge) for (const earlier of all) await this.#compare(bench, earlier, measured)
        all.push(measured)
      }
      return { standings: all.map(standingOf), isGitTooOld: !bench.canMerge }
    })
  }

  close(): Promise<void> {
    return this.#reading.hold([''], () => this.#clear())
  }

  async #clear(): Promise<void> {
    const store = this.#bench?.store
    this.#bench = undefined
    await store?.remove()
  }

  async #benchFor(origin: string): Promise<Bench> {
    if (this.#bench?.origin === origin && this.#bench.works.size < MAX_VERSIONS) return this.#bench
    await this.#clear()
    const checkout = await checkoutOf(origin, this.#services.environment)
    const canMerge = await canMergeTrees(checkout.git)
    const store = await TrialStore.open(this.#services.storage.own('trial-merges'), checkout)
    this.#bench = { origin, store, canMerge, works: new Map(), pairs: new Map() }
    return this.#bench
  }

  async #measure({ store, works, canMerge }: Bench, worktree: Worktree): Promise<Measured> {
    const checkout = store.enter(await checkoutOf(worktree.root, this.#services.environment))
    const { git } = checkout
    const names = ['HEAD', 'HEAD^{tree}', worktree.base ? `refs/heads/${worktree.base}` : 'HEAD']
    const [head = '', committed = '', base = ''] = (await git(['rev-parse', ...names])).split('\n')
    // In the middle of a merge, the files hold the other side's work and conflict markers.
    const tree = (await isMidOperation(checkout.gitDirectory)) ? committed : await store.treeOf(checkout)

    const key = `${head} ${tree} ${base}`
    let work = works.get(key)
    if (!work) {
      const commit = tree === committed ? head : await unsignedCommit(git, tree, head)
      const parting = await partingOf(git, head, base)
      const changes = await changesBetween(git, parting ?? head, tree)
      const [ahead, behind] = await aheadAndBehind(git, head, base)
      const mayConflict = canMerge && parting !== null && behind > 0 && changes.length > 0
      const baseConflicts = mayConflict ? (await mergeTrees(git, base, commit)).conflicts : []
      work = { commit, changes, ahead, behind, baseConflicts }
      works.set(key, work)
    }
    const isUnfinished = await hasRecord({ top: checkout.top, services: this.#services })
    const measured: Measured = { worktree, checkout, work, clashes: [], isUnfinished }
    measured.clashes = clashOf(measured, { root: null, name: worktree.base ?? '' }, work.baseConflicts)
    return measured
  }

  async #compare({ pairs }: Bench, one: Measured, other: Measured): Promise<void> {
    // Only one attempt at a task will land.
    if (one.worktree.trial && one.worktree.trial === other.worktree.trial) return
    if (!reaches(one.work.changes, other.work.changes) && !reaches(other.work.changes, one.work.changes))
      return
    const key = `${one.work.commit} ${other.work.commit}`
    // Unrelated histories cannot be merged at all.
    const conflicts =
      pairs.get(key) ??
      (await unlessGitFails(mergeTrees(one.checkout.git, one.work.commit, other.work.commit)))?.conflicts ??
      []
    pairs.set(key, conflicts)
    const files = conflicts.filter(
      (file) => !isBorrowed(file, one.work, other.work) && !isBorrowed(file, other.work, one.work),
    )
    one.clashes.push(...clashOf(one, { root: other.worktree.root, name: other.worktree.name }, files))
    other.clashes.push(...clashOf(other, { root: one.worktree.root, name: one.worktree.name }, files))
  }
}

function standingOf({ worktree: { root, base }, work, clashes, isUnfinished }: Measured): Standing {
  const total = (count: 'added' | 'removed'): number =>
    work.changes.reduce((sum, change) => sum + change[count], 0)
  const { ahead, behind } = work
  return {
    root,
    base,
    added: total('added'),
    removed: total('removed'),
    ahead,
    behind,
    conflicts: clashes,
    isUnfinished,
  }
}
