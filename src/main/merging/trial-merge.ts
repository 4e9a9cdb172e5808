import type { Finding, NamedWorktree } from '#contract/together'
import type { ScratchResult } from '#contract/verdict'
import { commitSnapshot } from '../git/commit'
import type { Git } from '../git/git'
import { mergeTrees, type TreeMerge } from '../git/merge'
import { resolveNames } from '../git/rev-parse'
import type { Checkout } from './merge-context'
import type { TrialStore } from './uncommitted-work'

/** A worktree's commits and uncommitted work, as one commit in a trial store. */
export interface Candidate extends NamedWorktree {
  tree: string
  commit: string
}

export async function readCandidate(
  store: TrialStore,
  checkout: Checkout,
  { root, name }: NamedWorktree,
): Promise<Candidate> {
  const { git } = store.enter(checkout)
  const [head = ''] = await resolveNames(git, 'HEAD')
  const tree = await store.writeOwnTree(checkout)
  return { root, name, tree, commit: await commitSnapshot(git, tree, head) }
}

/** Runs the checks on a tree that holds the work of `candidates`. Gives the check that did not pass, or `null`. */
export type CheckTree = (tree: string, candidates: readonly Candidate[]) => Promise<ScratchResult | null>

export interface TrialResult extends Pick<Finding, 'result' | 'files'> {
  outcome: ScratchResult['outcome'] | 'conflict'
}

/** Offers each item in turn, and the refused ones again for as long as any is taken. Gives those that are left. */
export async function takeInWorkingOrder<Item>(
  items: readonly Item[],
  take: (item: Item) => Promise<boolean>,
): Promise<Item[]> {
  const left: Item[] = []
  for (const item of items) if (!(await take(item))) left.push(item)
  return left.length === items.length ? left : takeInWorkingOrder(left, take)
}

/** Merges worktrees into one commit of their base without a checkout, and finds out what breaks. */
export class TrialMerge {
  constructor(
    /** It writes to the trial store that holds the candidates. */
    private readonly git: Git,
    private readonly base: { name: string; commit: string },
    private readonly check: CheckTree,
  ) {}

  /** Stops at the first conflict. */
  async merge(candidates: readonly Candidate[]): Promise<TreeMerge> {
    let { commit } = this.base
    const [baseTree = ''] = await resolveNames(this.git, `${commit}^{tree}`)
    let merged: TreeMerge = { tree: baseTree, conflicts: [] }
    for (const candidate of candidates) {
      merged = await mergeTrees(this.git, commit, candidate.commit)
      if (merged.conflicts.length > 0 || candidate === candidates.at(-1)) break
      commit = await commitSnapshot(this.git, merged.tree, commit, candidate.commit)
    }
    return merged
  }

  async test(candidates: readonly Candidate[]): Promise<TrialResult> {
    const { tree, conflicts } = await this.merge(candidates)
    if (conflicts.length > 0) return { outcome: 'conflict', files: conflicts }
    const result = await this.check(tree, candidates)
    return result ? { outcome: result.outcome, result } : { outcome: 'passed' }
  }

  /** Where all is well, this runs the checks once. */
  async survey(candidates: readonly Candidate[]): Promise<Finding[]> {
    const findings: Finding[] = []
    const mergeable: Candidate[] = []
    for (const one of candidates) {
      const { conflicts } = await this.merge([...mergeable, one])
      if (conflicts.length === 0) mergeable.push(one)
      else findings.push(await this.explain(one, mergeable, { outcome: 'conflict', files: conflicts }))
    }
    if (mergeable.length === 0) return findings
    const all = await this.test(mergeable)
    if (all.outcome !== 'failed') return [...findings, this.#describe(all.outcome, mergeable, all)]

    const passing: Candidate[] = []
    const failing = await takeInWorkingOrder(mergeable, async (one) => {
      const hasPassed = (await this.test([...passing, one])).outcome === 'passed'
      if (hasPassed) passing.push(one)
      return hasPassed
    })
    for (const one of failing)
      findings.push(await this.explain(one, passing, await this.test([...passing, one])))
    return passing.length > 0 ? [...findings, this.#describe('passed', passing)] : findings
  }

  /** Says why `one` did not pass on top of `others`, which pass by themselves. */
  async explain(one: Candidate, others: readonly Candidate[], failure: TrialResult): Promise<Finding> {
    if (failure.outcome === 'conflict') return this.#explainConflict(one, others, failure)
    if (failure.outcome !== 'failed') return this.#describe(failure.outcome, [one], failure)

    const alone = await this.test([one])
    if (alone.outcome === 'passed') return this.#findSmallestSet(one, others, failure)
    if (alone.outcome !== 'failed') return this.#describe(alone.outcome, [one], alone)

    const base = await this.test([])
    if (base.outcome === 'failed' && others.length === 0) return this.#describe('base-fails', [one], base)
    // The others have fixed the base, so only the failure on top of them is this worktree's own.
    if (base.outcome === 'failed') return this.#describe('fails-alone', [one], failure)
    if (base.outcome !== 'passed') return this.#describe(base.outcome, [one], base)
    const passesUnmerged = (await this.check(one.tree, [one])) === null
    return this.#describe(passesUnmerged ? 'fails-with-base' : 'fails-alone', [one], alone)
  }

  async #findSmallestSet(one: Candidate, others: readonly Candidate[], first: TrialResult): Promise<Finding> {
    let [needed, failure] = [others, first]
    for (const other of others) {
      const fewer = needed.filter((kept) => kept !== other)
      const without = await this.test([...fewer, one])
      // One of the rest may need `other`, and would then fail for that reason.
      if (without.outcome === 'failed' && (await this.test(fewer)).outcome === 'passed')
        [needed, failure] = [fewer, without]
    }
    return this.#describe(needed.length > 0 ? 'fails-together' : 'fails-with-base', [...needed, one], failure)
  }

  async #explainConflict(one: Candidate, others: readonly Candidate[], all: TrialResult): Promise<Finding> {
    for (const set of [[one], ...others.map((other) => [other, one])]) {
      const { conflicts } = await this.merge(set)
      if (conflicts.length > 0) return this.#describe('conflict', set, { files: conflicts })
    }
    return this.#describe('conflict', [...others, one], all)
  }

  #describe(
    kind: Finding['kind'],
    candidates: readonly Candidate[],
    { result, files }: Partial<TrialResult> = {},
  ): Finding {
    const worktrees = candidates.map(({ root, name }) => ({ root, name }))
    return { kind, base: this.base.name, worktrees, ...(result && { result }), ...(files && { files }) }
  }
}
