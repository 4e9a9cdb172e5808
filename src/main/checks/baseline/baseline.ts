// "Was it already failing?" Every run is in a scratch copy, so the user's files, index and stash stay as they are.
import path from 'node:path'
import type { Baseline, BaselineProgress } from '#contract/baseline'
import type { Entry } from '#contract/entries'
import { type FileState, isLoss, isSameState } from '#contract/journal'
import type { ScratchResult } from '#contract/verdict'
import { type Git, unlessGitFails } from '../../git/git'
import { currentCommit } from '../../git/head'
import { repositoryTop } from '../../git/repository'
import { listUncommitted } from '../../git/status'
import { filesAt } from '../../history/checkpoint'
import { shownPath } from '../../system/fs/paths'
import type { BlobStore } from '../../system/storage/blobs'
import { readVersion } from '../../system/storage/file-state'
import type { ScratchFiles } from '../scratch/copy'
import { filesBefore } from '../scratch/recorded-files'
import type { ScratchRequest, ScratchRunner } from '../scratch/scratch-runs'
import { unchecked } from '../scratch/trial'
import { ranNoTests } from '../status/no-tests'
import { listFailedTests } from './failures'
import { describeStep, findLatestWork, listSteps, type Step } from './steps'

const NO_SUCH_TASK = /missing script|no rule to make target|command "[^"]+" not found/i
const MAX_NEW_FAILURES = 20

export interface BaselineParts {
  project: { root: string; git: Git | null; scratchRuns: ScratchRunner }
  blobs: BlobStore
  /** The whole log. It may grow during the search. */
  entries: () => readonly Entry[]
}

export interface BaselineRequest extends Pick<ScratchRequest, 'signal' | 'clearance' | 'carried'> {
  command: string
  /** An absolute path. */
  cwd: string
  turn?: string
  onProgress(progress: BaselineProgress): void
}

type Phase = Omit<BaselineProgress, 'output'>

/** Whether a run lacks the failure that is looked for. */
type IsGood = (result: ScratchResult) => boolean

/** A stop gives `unchecked`, or a search without its step, so look at the signal afterwards. */
export function findBaseline(parts: BaselineParts, request: BaselineRequest): Promise<Baseline> {
  return new Search(parts, request).run()
}

class Search {
  readonly #start: number
  readonly #steps: Step[]

  constructor(
    private readonly parts: BaselineParts,
    private readonly request: BaselineRequest,
  ) {
    const entries = parts.entries()
    const turn = request.turn ?? findLatestWork(entries)
    const start = entries.findIndex(({ id }) => id === turn)
    this.#start = start < 0 ? entries.length : start
    this.#steps = listSteps(entries, this.#start)
  }

  async run(): Promise<Baseline> {
    const { command } = this.request
    const now = await this.#check({ phase: 'now' }, {})
    if (now.outcome === 'passed') return this.#doubtPass()
    if (now.outcome !== 'failed') return { command, finding: now.outcome, result: now }

    const before = await this.#check({ phase: 'before' }, { overlay: this.#filesAfter(0) })
    const isPassed: IsGood = ({ outcome }) => outcome === 'passed'
    if (isPassed(before))
      return { command, finding: 'new', result: before, ...(await this.#findStep(isPassed)) }
    if (before.outcome === 'flaky') return { command, finding: 'flaky', result: before }
    const absence = this.#findAbsence(before)
    if (absence) return { command, finding: 'unchecked', result: unchecked(command, absence, before.output) }
    if (before.outcome === 'unchecked') return { command, finding: 'unchecked', result: before }

    const exact = await this.#findExactFiles()
    const original = exact && (await this.#check({ phase: 'before' }, exact))
    if (original && isPassed(original)) return { command, finding: 'new', result: original }
    if (original?.outcome !== 'failed' && this.#hasGaps()) {
      const cause = 'some changes of the turn were not recorded, so the earlier files are not known'
      return { command, finding: 'unchecked', result: unchecked(command, cause, before.output) }
    }

    const known = listFailedTests(before.output)
    const added = listFailedTests(now.output).filter((name) => !known.includes(name))
    if (known.length === 0 || added.length === 0) return { command, finding: 'old', result: before }
    const lacksAdded: IsGood = (result) =>
      isPassed(result) ||
      (result.outcome === 'failed' && !listFailedTests(result.output).some((name) => added.includes(name)))
    const newFailures = added.slice(0, MAX_NEW_FAILURES)
    return { command, finding: 'old', result: before, newFailures, ...(await this.#findStep(lacksAdded)) }
  }

  /** The check has failed in the project, so one pass in a copy, or a remembered one, is too little. */
  async #doubtPass(): Promise<Baseline> {
    const result = await this.#check({ phase: 'now' }, {}, true)
    const findings = {
      passed: 'not-failing',
      failed: 'flaky',
      flaky: 'flaky',
      unchecked: 'unchecked',
    } as const
    return { command: this.request.command, finding: findings[result.outcome], result }
  }

  async #check(phase: Phase, files: ScratchFiles, isFresh = false): Promise<ScratchResult> {
    const { command, cwd, signal, clearance, carried } = this.request
    const show = (output: string): void => this.request.onProgress({ ...phase, output })
    show('')
    const run = { files, commands: [command], cwd, signal, clearance, carried, isFresh }
    const [result] = await this.parts.project.scratchRuns.run({ ...run, onOutput: (_, text) => show(text) })
    return result ?? unchecked(command, 'it was not run')
  }

  /** The files before the turn, with its first `count` steps. */
  #filesAfter(count: number): Map<string, FileState> {
    const files = filesBefore(this.parts.entries().slice(this.#start))
    for (const change of this.#steps.slice(0, count).flatMap(({ changes }) => changes))
      files.set(change.path, change.after)
    return files
  }

  /**
   * A check often fails for a while in the middle of a change, and then passes again. So the search goes back from
   * the end, in ever longer strides, to a state that is good, and only then bisects.
   */
  async #findStep(isGood: IsGood): Promise<Pick<Baseline, 'step' | 'obstacle'>> {
    const steps = this.#steps.length
    // `steps + 1` stands for the present files, which may hold the user's edits too.
    let [good, bad] = [0, steps + 1]
    for (let stride = 0.5; bad - good > 1; stride *= 2) {
      const middle = Math.floor((good + bad) / 2)
      const at = good > 0 ? middle : Math.max(middle, bad - Math.ceil(stride))
      const result = await this.#check({ phase: 'step', step: at, steps }, { overlay: this.#filesAfter(at) })
      if (isGood(result)) good = at
      else if (result.outcome === 'failed') bad = at
      else return { obstacle: result }
    }
    const step = this.#steps[bad - 1]
    if (!step?.callId) return {}

    // The user may have edited a file just before the step did, and the step's version then holds that edit.
    const found = this.#filesAfter(good)
    for (const change of step.changes.toReversed()) found.set(change.path, change.before)
    // A second pass also keeps a flaky check from blaming the step.
    const again = await this.#check({ phase: 'step', step: bad, steps }, { overlay: found }, true)
    if (!isGood(again)) return again.outcome === 'failed' ? {} : { obstacle: again }
    return { step: describeStep(step, this.parts.entries(), this.parts.project.root) }
  }

  /** Why a failure on the earlier files only means that the check itself is new. */
  #findAbsence({ outcome, output }: ScratchResult): string | null {
    const { command, cwd } = this.request
    const before = this.#filesAfter(0)
    const named = [cwd, ...command.split(/[\s'"=;&|]+|::/).map((word) => path.resolve(cwd, word))]
    const added = named.find((file) => before.get(file) === null)
    if (added) return `${shownPath(this.parts.project.root, added)} did not exist before the turn`
    if (outcome !== 'failed') return null
    if (NO_SUCH_TASK.test(output)) return 'this check did not exist before the turn'
    return ranNoTests(output) ? 'it had no tests to run before the turn' : null
  }

  #hasGaps(): boolean {
    const entries = this.parts.entries().slice(this.#start)
    return entries.some((entry) => entry.type === 'changes' && entry.gaps.some(isLoss))
  }

  /**
   * The journal does not have the user's own edits. Where there are some, gives the commit and the uncommitted
   * files that the turn's message found.
   */
  async #findExactFiles(): Promise<ScratchFiles | null> {
    const { root, git } = this.parts.project
    const entries = this.parts.entries()
    const top = await repositoryTop(root)
    const { head, files, isExact } = await filesAt(entries, this.#start, root, this.parts.blobs)
    if (!git || !top || !head || !isExact) return null
    const recorded = this.#filesAfter(0)
    const exact = { tree: { git, id: head }, overlay: new Map([...recorded, ...files]) }
    const uncommitted = await unlessGitFails(listUncommitted(git, { everyFile: true }))
    if (!uncommitted || head !== (await currentCommit(root)) || this.#hasGaps()) return exact
    const changed = uncommitted.map((change) => path.join(top, change.path))
    if (changed.some((file) => !exact.overlay.has(file))) return exact
    for (const [file, state] of files) {
      const used = recorded.has(file)
        ? recorded.get(file)
        : (await readVersion(file).catch(() => null))?.state
      if (!isSameState(state, used ?? null)) return exact
    }
    return null
  }
}
