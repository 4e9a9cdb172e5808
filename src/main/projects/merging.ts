import type { CommandInput, CommandOutput } from '#contract/commands'
import { CommandError } from '#contract/errors'
import { type MergeContext, type MergeRun, openCheckout } from '../merging/merge-context'
import { chooseSide, findConflict, finishResolving } from '../merging/conflicts'
import { merge } from '../merging/merge'
import { markGitCalls, Merges } from '../merging/merges'
import { restoreOriginals } from '../merging/originals'
import type { MergeRecord } from '../merging/record'
import { ConflictStatusReader } from '../merging/conflict-status'
import { abortMerge, dropRollback } from '../merging/rollback'
import { reachableTarget, readContent } from '../review/browsing'
import { saveText } from '../review/writes'
import { whileMarked } from '../journal/markers'
import { logged } from '../system/log'
import type { Encodings } from '../workspace/text/text'
import type { Projects } from './projects'
import type { Services } from './services'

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
    variables: () => worktrees.readVariables(root),
    async isSessionWorking() {
      const sessions = projects.getSessions(root)
      const isWorking = (await sessions.list()).some(
        ({ status }) => status === 'working' || status.startsWith('needs-'),
      )
      return isWorking || (await sessions.heldElsewhere()) !== null
    },
  }
}

/** Joins `merging/` to the open projects: each step gets its worktree's context, and turns wait for a running merge. */
export class Merging {
  readonly #merges = new Merges()
  readonly #conflictStatus: ConflictStatusReader

  constructor(
    private readonly projects: Projects,
    private readonly services: Services,
  ) {
    this.#conflictStatus = new ConflictStatusReader(services)
  }

  async readConflictStatus(root: string): Promise<CommandOutput<'merge.conflictStatus'>> {
    return this.#conflictStatus.read((await this.projects.getWorktrees(root).list()).worktrees)
  }

  async readState(root: string): Promise<CommandOutput<'merge.state'>> {
    const worktrees = this.projects.getWorktrees(root)
    const worktree = (await worktrees.list()).worktrees.find((one) => one.root === root)
    if (worktree && worktree.kind !== 'main' && !worktree.isMissing && !worktree.base)
      return { kind: 'no-base', branches: await worktrees.possibleBases(root) }
    return this.inContext(root, async (context) =>
      this.#merges.readState(context, await worktrees.rememberedCheck()),
    )
  }

  run({ root, ...request }: CommandInput<'merge.run'>): Promise<CommandOutput<'merge.run'>> {
    return this.begin(root, async (context, run) => {
      if (request.check !== undefined)
        await this.projects.getWorktrees(root).rememberCheck(request.check.trim())
      const outcome = await merge(context, run, request)
      if (outcome.kind === 'merged')
        await this.projects.getWorktrees(root).markMerged(root).catch(logged('mark a worktree as merged'))
      return outcome
    })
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

  #encodings(root: string): Encodings {
    return { project: this.projects.get(root).settings.encoding }
  }
}
