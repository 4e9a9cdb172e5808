import type { RunningWork } from '#contract/program-commands'
import type { SessionRegistry } from './session-registry'

export async function runningWorkIn(registries: readonly SessionRegistry[]): Promise<RunningWork> {
  const sessions = registries.flatMap((registry) => registry.opened)
  const projects = registries.map(({ project }) => project)
  const busy = await Promise.all(projects.map(({ terminals }) => terminals.countBusy()))
  const families = new Set(projects.map(({ family }) => family))
  return {
    turns: sessions.filter(({ runner }) => runner.workingSince !== null).length,
    jobs: sessions.flatMap(({ jobs }) => jobs.list()).filter(({ status }) => status === 'running').length,
    terminals: busy.reduce((sum, count) => sum + count, 0),
    setups: [...families].reduce((sum, { worktrees }) => sum + worktrees.runningSetups, 0),
    merges: projects.filter(({ isMerging }) => isMerging).length,
  }
}
