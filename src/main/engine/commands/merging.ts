import type { Handlers } from '#contract/commands'
import type { mergeCommands as declared } from '#contract/merging'
import { chooseSide } from '../../merging/conflicts'
import { draftPullRequest, openPullRequest } from '../../merging/pull-request'
import type { Merging } from '../../projects/merging'
import type { Projects } from '../../projects/projects'

export function mergeCommands(projects: Projects, merging: Merging): Handlers<keyof typeof declared> {
  return {
    'merge.conflictStatus': ({ root }) => merging.readConflictStatus(root),
    'merge.state': ({ root }) => merging.readState(root),
    'merge.setBase': ({ root, base }) => projects.getWorktrees(root).setBase(root, base),
    async 'merge.include'({ root, paths }) {
      const worktrees = projects.getWorktrees(root)
      const others = (await worktrees.leftOut(root)).filter((file) => !paths.includes(file))
      await worktrees.setLeftOut(root, others)
    },
    'merge.run': (request) => merging.run(request),
    'merge.stop': ({ root }) => merging.stop(root),

    'merge.readConflict': ({ root, path }) => merging.readConflict(root, path),
    'merge.saveConflict': (input) => merging.saveConflict(input),
    'merge.chooseSide': ({ root, path, side }) =>
      merging.resume(root, (context, record) => chooseSide(context, record, path, side)),
    'merge.finish': ({ root }) => merging.finish(root),
    'merge.abort': (input) => merging.abort(input),
    'merge.keep': ({ root }) => merging.keep(root),

    'merge.draftPullRequest': ({ root }) => merging.inContext(root, draftPullRequest),
    'merge.openPullRequest': ({ root, ...request }) =>
      merging.begin(root, (context, run) => openPullRequest(context, run, request)),
  }
}
