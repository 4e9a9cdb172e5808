import { randomUUID } from 'node:crypto'
import type { CommandInput, Handlers } from '#contract/commands'
import type { SessionSummary } from '#contract/events'
import { messageParts } from '#contract/messages'
import { CommandError } from '#contract/errors'
import type { worktreeCommands as declared } from '#contract/worktree-commands'
import { latest } from '../../history/queries'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import { trialResult } from '../../projects/trials'
import { forkIntoWorktree } from '../../projects/worktree-fork'

async function start(projects: Projects, input: CommandInput<'worktree.start'>): Promise<SessionSummary[]> {
  const { root: source, sessionId: _typedIn, text, images, models, ...options } = input
  const parts = messageParts(text, images)
  const chosen = await projects.inSession(input, ({ path, recorder }) => ({
    model: latest(path, 'model')?.model,
    effort: latest(path, 'effort')?.effort,
    mode: latest(recorder.log.entries, 'mode')?.mode ?? null,
  }))
  const trial = models.length > 1 ? randomUUID() : undefined
  // All are made before any begins, so that a refusal leaves no part of a trial behind.
  const roots: string[] = []
  try {
    while (roots.length < models.length) {
      roots.push((await projects.worktreesOf(source).create({ ...options, source, task: text, trial })).root)
    }
  } catch (error) {
    for (const root of roots) {
      await projects.open(root)
      await projects.whileClosed(root, (worktrees) => worktrees.discard(root))
    }
    throw error
  }
  return Promise.all(
    roots.map(async (root, index) => {
      await projects.open(root)
      const model = models[index] ?? chosen.model
      const { id } = projects.sessionsOf(root).create()
      return projects.inSession({ root, sessionId: id }, async (session) => {
        if (model) await session.recorder.record({ type: 'model', model })
        if (chosen.effort) await session.recorder.record({ type: 'effort', effort: chosen.effort })
        await session.permissions.setMode(chosen.mode)
        await session.runner.send(parts, 'now')
        return session.summary
      })
    }),
  )
}

export function worktreeCommands(projects: Projects, { blobs }: Services): Handlers<keyof typeof declared> {
  const of = projects.worktreesOf.bind(projects)
  return {
    'worktree.list': ({ root }) => projects.listWorktrees(root),
    'worktree.choices': ({ root }) => of(root).choices(root),
    'worktree.start': (input) => start(projects, input),
    'worktree.fork': (at) =>
      projects.inSession(at, (session) => forkIntoWorktree(projects, blobs, session, at.messageId)),
    async 'worktree.trial'({ root, trial }) {
      const tried = (await projects.listWorktrees(root)).worktrees.filter(
        (worktree) => worktree.trial === trial,
      )
      return Promise.all(tried.map((worktree) => trialResult(worktree, projects.sessionsOf(worktree.root))))
    },

    'worktree.setupOutput': ({ root }) => of(root).setupOutput(root),
    'worktree.runSetup': ({ root, command }) => of(root).runSetup(root, command),
    'worktree.stopSetup': ({ root }) => of(root).stopSetup(root),
    'worktree.initSubmodules': ({ root }) => of(root).initSubmodules(root),

    'worktree.diskUse': ({ root }) => of(root).diskUse(),
    'worktree.previewArchive': ({ root }) => of(root).previewArchive(root),
    async 'worktree.archive'({ root }) {
      // What is bound to be refused must not stop its sessions first.
      const [obstacle] = (await of(root).previewArchive(root)).obstacles
      if (obstacle) throw new CommandError('not-archivable', obstacle.path ?? obstacle.kind)
      const sessions = projects.sessionsOf(root)
      if (sessions.project.isMerging) throw new CommandError('not-archivable', 'operation')
      const held = await sessions.heldElsewhere()
      if (held) throw new CommandError('session-held', held)
      await projects.whileClosed(root, (worktrees) => worktrees.archive(root))
    },
    async 'worktree.restore'({ root, id }) {
      const worktree = await of(root).restore(id)
      await projects.listWorktrees(root)
      return worktree
    },
    'worktree.deleteArchive': ({ root, id }) => of(root).deleteArchive(id),
    'worktree.recreate': ({ root }) => of(root).recreate(root),
    'worktree.forget': ({ root }) => projects.whileClosed(root, (worktrees) => worktrees.forget(root)),
    'worktree.previewFirstCommit': ({ root }) => of(root).previewFirstCommit(),
    'worktree.firstCommit': ({ root }) => of(root).firstCommit(),
  }
}
