import type { CommandInput, CommandOutput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import type { MergeOutcome, MergeStep } from '#contract/merging'
import type { HandOver } from '#contract/together'
import type { Worktree } from '#contract/worktrees'
import { fingerprintFiles } from '../checks/fingerprint'
import { describeVerdict } from '../history/verdict-text'
import { readArrivingWork } from '../merging/hand-over'
import { planMerge } from '../merging/plan'
import { TreeResults } from '../merging/tree-results'
import { type Checkout, type MergeContext, type MergeRun, openCheckout } from '../merging/merge-context'
import { chooseSide, findConflict, finishResolving } from '../merging/conflicts'
import { merge } from '../merging/merge'
import { markGitCalls, Merges } from '../merging/merges'
import { restoreOriginals } from '../merging/originals'
import type { MergeRecord } from '../merging/record'
import { ConflictStatusReader } from '../merging/conflict-status'
import { abortMerge, dropRollback } from '../merging/rollback'
import { hiddenFromSearch } from '../permissions/rules/path-rules'
import { reachableTarget, readContent } from '../review/browsing'
import { saveText } from '../review/writes'
import { whileMarked } from '../journal/markers'
import { logged } from '../system/log'
import type { Encodings } from '../workspace/text/text'
import { readAccess } from './project-access'
import type { Projects } from './projects'
import type { Services } from './services'
import type { SessionRegistry } from './session-registry'
import { runChecksInWorktree } from './merging-checks'

/** Whether a session of the checkout is in a turn, or is open in another process and so may be. */
export async function isSessionWorking(sessions: SessionRegistry): Promise<boolean> {
  const isWorking = (await sessions.list()).some(
    ({ status }) => status === 'working' || status.startsWith('needs-'),
  )
  return isWorking || (await sessions.heldElsewhere()) !== null
}

async function openContext(projects: Projects, services: Services, root: string): Promise<MergeContext> {
  const worktrees = projects.getWorktrees(root)
  const { origin, worktrees: all } = await worktrees.list()
  const worktree = all.find((one) => one.root === root)
  if (!worktree || worktree.isMissing) throw new CommandError('worktree-missing', root)
  const { name, base } = worktree
  if (!base) throw new CommandError('no-base', name)
  return {
    ...(await openCheckout(root, services.environment)),
    root,
    name,
    base,
    origin,
    taken: await worktrees.takenInto(root),
    leftOut: () => worktrees.leftOut(root),
    setLeftOut: (files) => worktrees.setLeftOut(root, files),
    services,
    async describeVerdict() {
      const sessions = projects.getSessions(root)
      const logs = []
      for (const { id } of await sessions.list())
        logs.push((await sessions.use(id, ({ path }) => path).catch(logged('read a session'))) ?? [])
      const { checks } = sessions.project.settings
      const options = { files: await fingerprintFiles(root), ...(checks.length > 0 && { required: checks }) }
      return services.secrets.conceal(describeVerdict(logs, options))
    },
    isSessionWorking: () => isSessionWorking(projects.getSessions(root)),
  }
}

interface MergeAllRun {
  signal: AbortSignal
  report: (step: MergeStep, output: string) => void
}

/** Joins `merging/` to the open projects: each step gets its worktree's context, and turns wait for a running merge. */
export class Merging {
  readonly treeResults = new TreeResults()
  readonly #merges = new Merges()
  readonly #conflictStatus: ConflictStatusReader

  constructor(
    private readonly projects: Projects,
    private readonly services: Services,
  ) {
    this.#conflictStatus = new ConflictStatusReader(services)
  }

  /** `root` is any open checkout of the repository. */
  readConflictStatus(root: string, all: readonly Worktree[]): Promise<CommandOutput<'merge.conflictStatus'>> {
    return this.#conflictStatus.read(all, (other) => this.openWorktree(root, other))
  }

  /** The checkout at `other`, which need not be an open project. */
  async openWorktree(root: string, other: string): Promise<Checkout> {
    const worktrees = this.projects.getWorktrees(root)
    return {
      ...(await openCheckout(other, this.services.environment)),
      leftOut: () => worktrees.leftOut(other),
    }
  }

  async readState(root: string): Promise<CommandOutput<'merge.state'>> {
    const worktrees = this.projects.getWorktrees(root)
    const worktree = (await worktrees.list()).worktrees.find((one) => one.root === root)
    if (worktree && worktree.kind !== 'main' && !worktree.isMissing && !worktree.base)
      return { kind: 'no-base', branches: await worktrees.possibleBases(root) }
    const { checks } = await this.projects.get(root).readSettings()
    const check = await worktrees.rememberedCheck()
    return this.inContext(root, (context) => this.#merges.readState(context, { checks, check }))
  }

  run({ root, check, skipsChecks, ...request }: CommandInput<'merge.run'>): Promise<MergeOutcome> {
    return this.begin(root, async (context, run) => {
      const project = this.projects.get(root)
      if (check !== undefined) await project.family.worktrees.rememberCheck(check.trim())
      const commands =
        check === undefined ? (await project.readSettings()).checks : [check.trim()].filter(Boolean)
      const checks = {
        hasPassedOn: (tree: string) =>
          this.treeResults.find({ origin: context.origin, checks: commands, tree }) === null,
        run: () => runChecksInWorktree(project, commands, run),
      }
      const isChecked = commands.length > 0 && !skipsChecks
      return this.#markIfMerged(root, await merge(context, run, { ...request, ...(isChecked && { checks }) }))
    })
  }

  /** For a merge whose result has passed the checks already. It follows `outer` as well as its own **Stop**. */
  runChecked({ root, ...request }: CommandInput<'merge.run'>, outer: MergeAllRun): Promise<MergeOutcome> {
    return this.begin(root, async (context, own) => {
      const run: MergeRun = {
        signal: AbortSignal.any([own.signal, outer.signal]),
        report(step, output) {
          own.report(step, output)
          if (step !== 'push') outer.report(step, output)
        },
      }
      return this.#markIfMerged(root, await merge(context, run, request))
    })
  }

  async handOver({ root, others, message }: CommandInput<'merge.handOver'>): Promise<HandOver> {
    const { worktrees } = await this.projects.listWorktrees(root)
    const open = (at: string): Promise<MergeContext> => openContext(this.projects, this.services, at)
    // A worktree that was merged may have been archived since.
    const present = others.filter((other) => worktrees.some((one) => one.root === other && !one.isMissing))
    const context = await open(root)
    const isHidden = hiddenFromSearch((await readAccess(this.projects.get(root), this.services)).policy)
    const { isAllInBase, ...arriving } = await readArrivingWork(
      context,
      await Promise.all(present.map(open)),
      isHidden,
    )
    if (!isAllInBase) return { ...arriving, isUpdated: false }
    const { token } = (await planMerge(context)).preview
    // Where the update is refused, as while the agent works, the patch has to do.
    const { kind } = await this.run({ root, token, goal: 'update', method: 'merge', message })
    return { ...arriving, isUpdated: kind === 'updated' }
  }

  stop(root: string): ReturnType<Merges['stop']> {
    return this.#merges.stop(root)
  }

  readConflict(root: string, file: string): Promise<CommandOutput<'merge.readConflict'>> {
    return this.resume(root, (context, record) =>
      readContent(context.top, [], findConflict(record, file).path, () => this.#encodings(root)),
    )
  }

  saveConflict({ root, path, text, baseHash }: CommandInput<'merge.saveConflict'>): Promise<string> {
    const { fileLocks, storage } = this.services
    return this.resume(root, async (context, record) => {
      const file = await reachableTarget(context.top, [], findConflict(record, path).path)
      const save = (): Promise<string> => saveText(context.top, file, text, baseHash, this.#encodings(root))
      const hash = await fileLocks.hold([file], () => whileMarked(storage, [file], save))
      await chooseSide(context, record, path, 'disk')
      return hash
    })
  }

  finish(root: string): Promise<CommandOutput<'merge.finish'>> {
    return this.resume(root, async (context, record) => {
      if (!record.conflicts) throw new CommandError('no-merge', context.name)
      return finishResolving(context, record)
    })
  }

  abort({ root, discard = [] }: CommandInput<'merge.abort'>): Promise<CommandOutput<'merge.abort'>> {
    return this.resume(root, async (context, record) => {
      if (await context.isSessionWorking()) throw new CommandError('session-working', context.name)
      return abortMerge(context, record, discard)
    })
  }

  keep(root: string): Promise<void> {
    return this.resume(root, async (context, record) => {
      await restoreOriginals(context, record)
      await dropRollback(context)
    })
  }

  async inContext<Value>(root: string, work: (context: MergeContext) => Promise<Value>): Promise<Value> {
    return work(await markGitCalls(await openContext(this.projects, this.services, root)))
  }

  /** For work that starts a merge or a push, and reports its progress. */
  begin<Value>(root: string, work: (context: MergeContext, run: MergeRun) => Promise<Value>): Promise<Value> {
    return this.inContext(root, (context) =>
      this.projects.get(root).merging(
        this.#merges.begin(
          context,
          (step, output) => this.services.emit({ type: 'merge-progress', root, step, output }),
          (run) => work(context, run),
        ),
      ),
    )
  }

  /** For work on a merge that is under way. */
  resume<Value>(
    root: string,
    work: (context: MergeContext, record: MergeRecord) => Promise<Value>,
  ): Promise<Value> {
    return this.inContext(root, (context) => this.#merges.resume(context, (record) => work(context, record)))
  }

  /** Stops what is running, and waits until its worktrees are as they were. */
  async close(): Promise<void> {
    await Promise.all([this.#merges.close(), this.#conflictStatus.close()])
  }

  async #markIfMerged(root: string, outcome: MergeOutcome): Promise<MergeOutcome> {
    if (outcome.kind !== 'merged') return outcome
    await this.projects.getWorktrees(root).markMerged(root).catch(logged('mark a worktree as merged'))
    return outcome
  }

  #encodings(root: string): Encodings {
    return { project: this.projects.get(root).settings.encoding }
  }
}
