import type { ScratchRequest } from '../../src/main/checks/scratch/scratch-runs'
import { startEngine, type World } from './engine'

/** The scratch runs of a world's project, in the real engine. */
export async function startScratchRuns(world: World) {
  const started = await startEngine(world)
  const { scratchRuns } = started.engine.projects.get(world.root)
  const check = async (command: string, request: Partial<ScratchRequest> = {}) => {
    const signal = new AbortController().signal
    return (await scratchRuns.run({ files: {}, commands: [command], signal, ...request }))[0]!
  }
  return { ...started, scratchRuns, check }
}
