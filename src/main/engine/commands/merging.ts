import type { Handlers } from '#contract/commands'
import type { mergeCommands as declared } from '#contract/merge-commands'
import { CommandError } from '#contract/errors'
import { toCommandError } from '../../git/git'
import { type MergeContext, type MergeRun, openCheckout } from '../../merging/merge-context'
import { chooseSide, findConflict, finishResolving } from '../../merging/conflicts'
import { merge } from '../../merging/merge'
import { abortMerge } from '../../merging/later-work'
import { Merges } from '../../merging/merges'
import { markGitCalls } from '../../merging/orphaned-git'
import { restoreOriginals } from '../../merging/originals'
import { draftPullRequest, openPullRequest } from '../../merging/pull-request'
import type { MergeRecord } from '../../merging/record'
import { ConflictStatusReader } from '../../merging/conflict-status'
import { dropRollback } from '../../merging/rollback'
import { readContent } from '../../review/browsing'
import { reachableTarget } from '../../review/reach'
import { saveText } from '../../review/writes'
import { whileMarked } from '../../journal/markers'
import type { Encodings } from '../../workspace/text/text'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'

export interface Merging {
  commands: Handlers<keyof typeof declared>
  /** Stops what is running, and waits until its worktrees are as they were. */
  close(): Promise<void>
}

async function openContext(projects: Projects, services: Services, root: string): Promise<MergeContext> {
  const worktrees = projects.worktreesOf(root)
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
      const sessions = projects.sessionsOf(root)
      const isAtWork = (await sessions.list()).some(
        ({ status }) => status === 'working' || status.startsWith('needs-'),
      )
      return isAtWork || (await sessions.heldElsewhere()) !== null
    },
  }
}

export function createMerging(projects: Projects, services: Services): Merging {
  const merges = new Merges()
  const conflictStatus = new ConflictStatusReader(services)
  const encodingsIn = (root: string): Encodings => ({
    project: projects.sessionsOf(root).project.settings.encoding,
  })

  async function at<Value>(root: string, work: (context: MergeContext) => Promise<Value>): Promise<Value> {
    try {
      return await work(await markGitCalls(await openContext(projects, services, root)))
    } catch (error) {
      throw toCommandError(error)
    }
  }
  const begin = <Value>(
    root: string,
    work: (context: MergeContext, run: MergeRun) => Promise<Value>,
  ): Promise<Value> =>
    at(root, (context) =>
      projects.sessionsOf(root).project.merging(
        merges.begin(
          context,
          (step, output) => services.emit({ type: 'merge-progress', root, step, output }),
          (run) => work(context, run),
        ),
      ),
    )
  const resume = <Value>(
    root: string,
    work: (context: MergeContext, record: MergeRecord) => Promise<Value>,
  ): Promise<Value> => at(root, (context) => merges.resume(context, (record) => work(context, record)))

  const commands: Merging['commands'] = {
    'merge.conflictStatus': async ({ root }) =>
      conflictStatus.read((await projects.worktreesOf(root).list()).worktrees),
    async 'merge.state'({ root }) {
      const worktrees = projects.worktreesOf(root)
      const worktree = (await worktrees.list()).worktrees.find((one) => one.root === root)
      if (worktree && worktree.kind !== 'main' && !worktree.isMissing && !worktree.base)
        return { kind: 'no-base', branches: await worktrees.possibleBases(root) }
      return at(root, async (context) => merges.readState(context, await worktrees.rememberedCheck()))
    },
    'merge.setBase': ({ root, base }) => projects.worktreesOf(root).setBase(root, base),
    async 'merge.include'({ root, paths }) {
      const worktrees = projects.worktreesOf(root)
      const others = (await worktrees.leftOut(root)).filter((file) => !paths.includes(file))
      await worktrees.setLeftOut(root, others)
    },
    'merge.run': ({ root, ...request }) =>
      begin(root, async (context, run) => {
        if (request.check !== undefined) await projects.worktreesOf(root).rememberCheck(request.check.trim())
        return merge(context, run, request)
      }),
    'merge.stop': ({ root }) => merges.stop(root),

    'merge.readConflict': (input) =>
      resume(input.root, (context, record) =>
        readContent(context.top, [], findConflict(record, input.path).path, () => encodingsIn(input.root)),
      ),
    'merge.saveConflict': (input) =>
      resume(input.root, async (context, record) => {
        const file = await reachableTarget(context.top, [], findConflict(record, input.path).path)
        const save = (): Promise<string> =>
          saveText(context.top, file, input.text, input.baseHash, encodingsIn(input.root))
        const hash = await services.fileLocks.hold([file], () => whileMarked(services.storage, [file], save))
        await chooseSide(context, record, input.path, 'disk')
        return hash
      }),
    'merge.chooseSide': (input) =>
      resume(input.root, (context, record) => chooseSide(context, record, input.path, input.side)),
    'merge.finish': ({ root }) =>
      resume(root, async (context, record) => {
        if (!record.conflicts) throw new CommandError('no-merge', context.name)
        return finishResolving(context, record)
      }),
    'merge.abort': ({ root, discard = [] }) =>
      resume(root, async (context, record) => {
        if (await context.isSessionWorking()) throw new CommandError('session-working', context.name)
        return abortMerge(context, record, discard)
      }),
    'merge.keep': ({ root }) =>
      resume(root, async (context, record) => {
        await restoreOriginals(context, record)
        await dropRollback(context)
      }),

    'merge.draftPullRequest': ({ root }) => at(root, draftPullRequest),
    'merge.openPullRequest': ({ root, ...request }) =>
      begin(root, (context, run) => openPullRequest(context, run, request)),
  }
  return {
    commands,
    async close() {
      await Promise.all([merges.close(), conflictStatus.close()])
    },
  }
}
