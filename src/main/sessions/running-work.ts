import type { SessionRegistry } from './registry'

/** How much of each kind would be cut short if the projects were closed now. */
export interface RunningWork {
  turns: number
  jobs: number
  /** A shell that waits at its prompt is not counted. */
  terminals: number
}

export async function runningWorkIn(registries: readonly SessionRegistry[]): Promise<RunningWork> {
  const sessions = registries.flatMap((registry) => registry.opened)
  const busy = await Promise.all(registries.map(({ project }) => project.terminals.countBusy()))
  return {
    turns: sessions.filter(({ runner }) => runner.workingSince !== null).length,
    jobs: sessions.flatMap(({ jobs }) => jobs.list()).filter(({ status }) => status === 'running').length,
    terminals: busy.reduce((sum, count) => sum + count, 0),
  }
}
