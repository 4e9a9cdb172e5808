import type { SessionRegistry } from './session-registry'

/** How much of each kind would be cut short if the projects were closed now. */
export interface RunningWork {
  turns: number
  jobs: number
  /** A shell that waits at its prompt is not counted. */
  terminals: number
  setups: number
  /** Or pushes for a pull request. */
  merges: number
}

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
