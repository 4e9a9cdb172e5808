import type { Handlers } from '#contract/commands'
import type { mergeCommands as declared } from '#contract/merge-commands'
import { CommandError } from '#contract/errors'
import { GitError } from '../../git/run'
import { checkoutOf } from '../../merging/checkout'
import { chooseSide, conflictAt, finishResolving } from '../../merging/conflicts'
import { merge } from '../../merging/landing'
import { abort } from '../../merging/later-work'
import { Merges } from '../../merging/merges'
import { putOriginalsBack } from '../../merging/originals'
import { draftPullRequest, openPullRequest } from '../../merging/pull-request'
import type { MergeRecord } from '../../merging/record'
import type { Run, Site } from '../../merging/merge-context'
import { StandingsReader } from '../../merging/conflict-status'
import { dropWayBack } from '../../merging/rollback'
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

async function siteOf(projects: Projects, services: Services, root: string): Promise<Site> {
  const worktrees = projects.worktreesOf(root)
  const { origin, worktrees: all } = await worktrees.list()
  const worktree = all.find((one) => one.root === root)
  if (!worktree || worktree.isMissing) throw new CommandError('worktree-missing', root)
  const { name, base } = worktree
  if (!base) throw new CommandError('no-base', name)
  return {
    ...(await checkoutOf(root, services.environment)),
    root,
    name,
    base,
    origin,
    taken: await worktrees.takenInto(root),
    leftOut: () => worktrees.leftOut(root),
    setLeftOut: (files) => worktrees.setLeftOut(root, files),
    services,
    variables: () => worktrees.variablesOf(root),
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
  const standings = new StandingsReader(services)
  const encodingsIn = (root: string): Encodings => ({
    project: projects.sessionsOf(root).project.settings.encoding,
  })

  async function at<Value>(root: string, work: (site: Site) => Promise<Value>): Promise<Value> {
    try {
      return await work(await siteOf(projects, services, root))
    } catch (error) {
      throw error instanceof GitError ? new CommandError('git-failed', error.message) : error
    }
  }
  const begin = <Value>(root: string, work: (site: Site, run: Run) => Promise<Value>): Promise<Value> =>
    at(root, (site) =>
      projects.sessionsOf(root).project.merging(
        merges.begin(
          site,
          (step, output) => services.emit({ type: 'merge-progress', root, step, output }),
          (run) => work(site, run),
        ),
      ),
    )
  const resume = <Value>(
    root: string,
    work: (site: Site, record: MergeRecord) => Promise<Value>,
  ): Promise<Value> => at(root, (site) => merges.resume(site, (record) => work(site, record)))

  const commands: Merging['commands'] = {
    'merge.standings': async ({ root }) =>
      standings.read((await projects.worktreesOf(root).list()).worktrees),
    async 'merge.state'({ root }) {
      const worktrees = projects.worktreesOf(root)
      const worktree = (await worktrees.list()).worktrees.find((one) => one.root === root)
      if (worktree && worktree.kind !== 'main' && !worktree.isMissing && !worktree.base)
        return { kind: 'no-base', branches: await worktrees.possibleBases(root) }
      return at(root, async (site) => merges.stateOf(site, await worktrees.rememberedCheck()))
    },
    'merge.setBase': ({ root, base }) => projects.worktreesOf(root).setBase(root, base),
    async 'merge.include'({ root, paths }) {
      const worktrees = projects.worktreesOf(root)
      const others = (await worktrees.leftOut(root)).filter((file) => !paths.includes(file))
      await worktrees.setLeftOut(root, others)
    },
    'merge.run': ({ root, ...request }) =>
      begin(root, async (site, run) => {
        if (request.check !== undefined) await projects.worktreesOf(root).rememberCheck(request.check.trim())
        return merge(site, run, request)
      }),
    'merge.stop': ({ root }) => merges.stop(root),

    'merge.readConflict': (input) =>
      resume(input.root, (site, record) =>
        readContent(site.top, [], conflictAt(record, input.path).path, () => encodingsIn(input.root)),
      ),
    'merge.saveConflict': (input) =>
      resume(input.root, async (site, record) => {
        const file = await reachableTarget(site.top, [], conflictAt(record, input.path).path)
        const save = (): Promise<string> =>
          saveText(site.top, file, input.text, input.baseHash, encodingsIn(input.root))
        const hash = await services.fileLocks.hold([file], () => whileMarked(services.storage, [file], save))
        await chooseSide(site, record, input.path, 'disk')
        return hash
      }),
    'merge.chooseSide': (input) =>
      resume(input.root, (site, record) => chooseSide(site, record, input.path, input.side)),
    'merge.finish': ({ root }) =>
      resume(root, async (site, record) => {
        if (!record.conflicts) throw new CommandError('no-merge', site.name)
        return finishResolving(site, record)
      }),
    'merge.abort': ({ root, discard = [] }) =>
      resume(root, async (site, record) => {
        if (await site.isSessionWorking()) throw new CommandError('session-working', site.name)
        return abort(site, record, discard)
      }),
    'merge.keep': ({ root }) =>
      resume(root, async (site, record) => {
        await putOriginalsBack(site, record)
        await dropWayBack(site)
      }),

    'merge.draftPullRequest': ({ root }) => at(root, draftPullRequest),
    'merge.openPullRequest': ({ root, ...request }) =>
      begin(root, (site, run) => openPullRequest(site, run, request)),
  }
  return {
    commands,
    async close() {
      await Promise.all([merges.close(), standings.close()])
    },
  }
}
