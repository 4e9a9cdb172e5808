import { readCheckLog, readPullRequest } from '../../merging/pull-request-checks'
import type { DomainHandlers, EngineParts } from './parts'

export function remoteCommands({ projects, remotes }: EngineParts): DomainHandlers<'remote'> {
  return {
    'remote.status': ({ root }) => remotes.readStatus(root),
    'remote.sync': ({ root, action }) => remotes.sync(root, action),
    'remote.stop': ({ root }) => remotes.stop(root),
    'remote.pullRequest': ({ root }) => readPullRequest(remotes.openGh(root)),
    'remote.checkLog': ({ root, url, job }) => readCheckLog(remotes.openGh(root), url, job),
    'remote.renameBranch': ({ root, name }) =>
      remotes.whileBranchIsFree(root, () => projects.getWorktrees(root).renameBranch(root, name)),
  }
}
