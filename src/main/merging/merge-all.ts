import type { CommandInput } from '#contract/commands'
import { errorMessage } from '#contract/errors'
import type { MergeOutcome, MergeStep } from '#contract/merging'
import type { Finding, LeftOutReason, MergeAllRow, MergeAllStatus } from '#contract/together'
import type { Git } from '../git/git'
import { findId, resolveNames } from '../git/rev-parse'
import type { MergeContext } from './merge-context'
import { type MergePlan, planMerge } from './plan'
import type { Versions } from './survey'
import {
  type Candidate,
  type CheckTree,
  readCandidate,
  takeInWorkingOrder,
  TrialMerge,
  type TrialResult,
} from './trial-merge'
import type { TrialStore } from './uncommitted-work'

/** A base that moves during so many checks in a row will not hold still for one more. */
const MAX_ATTEMPTS = 4

type Request = CommandInput<'merge.all'>
type Chosen = Request['worktrees'][number] & { name: string; base: string }

interface MergeAllOptions {
  chosen: readonly Chosen[]
  method: Request['method']
  store: TrialStore
  /** It writes to `store`. */
  git: Git
  signal: AbortSignal
  openContext: (root: string) => Promise<MergeContext>
  /** `onOutput` gets the latest output of the running check. */
  checkTree: (onOutput: (output: string) => void) => CheckTree
  /** The single merge, which refuses unless the base and the worktree are as its token says. */
  merge: (
    request: CommandInput<'merge.run'>,
    onStep: (step: MergeStep, output: string) => void,
  ) => Promise<MergeOutcome>
  onChange: (rows: MergeAllRow[]) => void
  /** What holds for a worktree that was left out, against its base as that is after the merges. */
  onFinding: (finding: Finding, versions: Versions) => void
}

interface Refusal {
  candidate: Candidate
  /** The tree of the base that it was tried on. */
  baseVersion: string
  failure: TrialResult
}

function findObstacle({ preview }: MergePlan): LeftOutReason | null {
  if (preview.obstacles.land.length > 0) return { kind: 'obstacles', obstacles: preview.obstacles.land }
  return preview.originals && { kind: 'originals' }
}

/** Merges worktrees one by one. A base moves only to a tree on which the checks have passed. */
export class MergeAll {
  /** In the order in which they are shown. */
  readonly #rows = new Map<string, MergeAllRow>()
  /** The files of each worktree, as they were chosen. */
  readonly #versions = new Map<string, string>()

  constructor(private readonly options: MergeAllOptions) {
    for (const one of options.chosen) {
      this.#set(one, { status: 'waiting' })
      if (one.version) this.#versions.set(one.root, one.version)
    }
  }

  async run(): Promise<MergeAllRow[]> {
    const { chosen, openContext, store } = this.options
    for (const one of chosen.filter(({ version }) => !version)) {
      await this.#guard(one, async () => {
        this.#versions.set(one.root, await store.writeTree(await openContext(one.root)))
      })
    }
    for (const base of new Set(chosen.map((one) => one.base))) await this.#mergeInto(base)
    return this.#list()
  }

  async #mergeInto(base: string): Promise<void> {
    const { chosen, git } = this.options
    const group = chosen.filter((one) => one.base === base)
    const start = (await findId(git, `refs/heads/${base}`)) ?? ''
    const merged: Candidate[] = []
    const refusals = new Map<Chosen, Refusal>()

    // A worktree that fails may need another one to be merged first.
    const left = await takeInWorkingOrder(group, async (one) => {
      if (this.#rows.get(one.root)?.status === 'left-out') return false
      refusals.delete(one)
      const refusal = await this.#guard(one, () => this.#attempt(one, merged))
      if (refusal) refusals.set(one, refusal)
      return this.#rows.get(one.root)?.status === 'merged'
    })

    for (const one of left) {
      const refusal = refusals.get(one)
      if (refusal) await this.#guard(one, () => this.#explain(one, refusal, start, merged))
    }
  }

  /** `start` is the commit of the base before `merged` were merged into it. */
  async #explain(one: Chosen, refusal: Refusal, start: string, merged: readonly Candidate[]): Promise<void> {
    const { git, checkTree, onFinding } = this.options
    const { root, name, base } = one
    const { candidate, baseVersion, failure } = refusal
    const show = (output: string): void => this.#set(one, { status: 'running', step: 'explain', output })
    const startAt = (commit: string): TrialMerge =>
      new TrialMerge(git, { name: base, commit }, checkTree(show))
    show('')
    const [now = ''] = await resolveNames(git, `refs/heads/${base}`)
    // Where someone else has moved the base too, the merged worktrees may not be the cause.
    const isOwnWork = (await startAt(start).merge(merged)).tree === baseVersion
    const finding = await startAt(isOwnWork ? start : now).explain(
      candidate,
      isOwnWork ? merged : [],
      failure,
    )
    this.#leaveOut(one, { kind: 'finding', finding })
    // The others that it names are part of the base now.
    const kind = finding.kind === 'fails-together' ? 'fails-with-base' : finding.kind
    onFinding(
      { ...finding, kind, worktrees: [{ root, name }] },
      { root, base, version: candidate.tree, baseVersion },
    )
  }

  /** Merges the worktree and adds it to `merged`, or leaves it out, or gives a refusal that a later merge may lift. */
  async #attempt(one: Chosen, merged: Candidate[]): Promise<Refusal | undefined> {
    const { git, store, method, signal, openContext, checkTree, merge } = this.options
    const { root, message } = one
    const show = (step: MergeStep, output: string): void =>
      this.#set(one, { status: 'running', step, output })
    let hasCommitted = false

    for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
      signal.throwIfAborted()
      show('merge', '')
      const context = await openContext(root)
      if (context.base !== one.base) return this.#leaveOut(one, { kind: 'changed' })
      const plan = await planMerge(context)
      const obstacle = findObstacle(plan)
      if (obstacle) return this.#leaveOut(one, obstacle)
      // What the user's own commit hook did, as a formatter does, is part of the work. It is checked like the rest.
      if (hasCommitted && plan.uncommitted.length === 0) this.#versions.set(root, plan.tree)
      const candidate = await readCandidate(store, context, one)
      if (plan.tree !== this.#versions.get(root) || candidate.tree !== plan.tree)
        return this.#leaveOut(one, { kind: 'changed' })
      const [baseVersion = ''] = await resolveNames(git, `${plan.baseCommit}^{tree}`)
      if (plan.merged.tree === baseVersion && plan.merged.conflicts.length === 0)
        return this.#leaveOut(one, { kind: 'nothing' })

      const check = checkTree((output) => show('check', output))
      // A merge follows the `.gitattributes` of the folder that git runs in, and the real one is made in the worktree.
      const trial = new TrialMerge(
        store.enter(context).git,
        { name: one.base, commit: plan.baseCommit },
        (tree) => check(tree, [...merged, candidate]),
      )
      show('check', '')
      const failure = await trial.test([candidate])
      signal.throwIfAborted()
      if (failure.outcome !== 'passed') {
        this.#set(one, { status: 'waiting' })
        return { candidate, baseVersion, failure }
      }

      hasCommitted = false
      const request = { root, token: plan.preview.token, goal: 'land', method, message } as const
      const outcome = await merge(request, (step, output) => {
        hasCommitted ||= step === 'commit'
        show(step, output)
      })
      if (outcome.kind === 'merged') {
        merged.push(candidate)
        // Moves the row to the end, so that the merged ones are listed in order.
        this.#rows.delete(root)
        return this.#set(one, { status: 'merged' })
      }
      // The next attempt finds out what has moved, or what is in the way.
      if (outcome.kind !== 'moved' && outcome.kind !== 'blocked')
        return this.#leaveOut(
          one,
          outcome.kind === 'stopped' ? { kind: 'stopped' } : { kind: 'outcome', outcome },
        )
    }
    return this.#leaveOut(one, { kind: 'base-moves' })
  }

  /** One worktree's error must not keep the others from being merged. */
  async #guard<Value>(one: Chosen, work: () => Promise<Value>): Promise<Value | undefined> {
    try {
      this.options.signal.throwIfAborted()
      return await work()
    } catch (error) {
      const isStopped = this.options.signal.aborted
      return this.#leaveOut(
        one,
        isStopped ? { kind: 'stopped' } : { kind: 'error', message: errorMessage(error) },
      )
    }
  }

  #leaveOut(one: Chosen, reason: LeftOutReason): undefined {
    return this.#set(one, { status: 'left-out', reason })
  }

  #set({ root, name, base }: Chosen, state: MergeAllStatus): undefined {
    this.#rows.set(root, { root, name, base, ...state })
    this.options.onChange(this.#list())
  }

  #list(): MergeAllRow[] {
    const rows = [...this.#rows.values()]
    return rows.toSorted((one, other) => Number(other.status === 'merged') - Number(one.status === 'merged'))
  }
}
