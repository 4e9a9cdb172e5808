import type { Handlers } from '#contract/commands'
import type { worktreeCommands as declared } from '#contract/worktrees'
import { startInWorktrees } from '../../projects/launch'
import type { Projects } from '../../projects/projects'
import type { Services } from '../../projects/services'
import { trialResult } from '../../projects/trials'
import { forkIntoWorktree } from '../../projects/worktree-fork'

export function worktreeCommands(projects: Projects, { blobs }: Services): Handlers<keyof typeof declared> {
  return {
    'worktree.list': ({ root }) => projects.listWorktrees(root),
    'worktree.choices': ({ root }) => projects.getWorktrees(root).choices(root),
    'worktree.start': (input) => startInWorktrees(projects, input),
    'worktree.fork': (at) =>
      projects.inSession(at, (session) => forkIntoWorktree(projects, blobs, session, at.messageId)),
    async 'worktree.trial'({ root, trial }) {
      const tried = (await projects.listWorktrees(root)).worktrees.filter(
        (worktree) => worktree.trial === trial,
      )
      return Promise.all(tried.map((worktree) => trialResult(worktree, projects.getSessions(worktree.root))))
    },

    'worktree.setupOutput': ({ root }) => projects.getWorktrees(root).setupOutput(root),
    'worktree.runSetup': ({ root, command }) => projects.getWorktrees(root).runSetup(root, command),
    'worktree.stopSetup': ({ root }) => projects.getWorktrees(root).stopSetup(root),
    'worktree.initSubmodules': ({ root }) => projects.getWorktrees(root).initSubmodules(root),

    'worktree.diskUse': ({ root }) => projects.getWorktrees(root).diskUse(),
    'worktree.previewArchive': ({ root }) => projects.getWorktrees(root).previewArchive(root),
    'worktree.archive': ({ root }) => projects.archive(root),
    async 'worktree.restore'({ root, id }) {
      const worktree = await projects.getWorktrees(root).restore(id)
      await projects.listWorktrees(root)
      return worktree
    },
    'worktree.deleteArchive': ({ root, id }) => projects.getWorktrees(root).deleteArchive(id),
    'worktree.recreate': ({ root }) => projects.getWorktrees(root).recreate(root),
    'worktree.forget': ({ root }) => projects.whileClosed(root, (worktrees) => worktrees.forget(root)),
    'worktree.previewFirstCommit': ({ root }) => projects.getWorktrees(root).previewFirstCommit(),
    'worktree.firstCommit': ({ root }) => projects.getWorktrees(root).firstCommit(),
  }
}
