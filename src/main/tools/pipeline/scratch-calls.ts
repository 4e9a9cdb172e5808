import type { Effect } from '../../permissions/effects'
import { adopt, adoptableNames, linkIntoTmp } from '../../sandbox/scratch/machine-tmp'
import { ScratchView } from '../../sandbox/scratch/scratch-view'
import type { Clearance } from './clearance'
import type { PreparedCall, ToolOutput } from './tool'

/**
 * Adapts an approved call to the scratch space. Writes there are not journalled, and a command that runs without the
 * mount still finds the scratch files in `/tmp`.
 */
export async function withScratchSpace(call: PreparedCall, clearance: Clearance): Promise<PreparedCall> {
  const { scratch, sandbox } = clearance
  if (!scratch) return call
  const view = new ScratchView(scratch)
  const effects: Effect[] = []
  const names: string[] = []
  for (const effect of call.effects) {
    if (effect.kind !== 'write' || !(await view.isScratch(effect.path))) effects.push(effect)
    else names.push(...[scratch.space.topName(effect.path) ?? []].flat())
  }
  const command = call.effects.find((effect) => effect.kind === 'command')?.command

  async function run(given: Clearance): Promise<ToolOutput> {
    if (!scratch || (command !== undefined && scratch.isMounted && sandbox?.confinement))
      return call.run(given)
    if (command === undefined) {
      const fresh = await adoptableNames(scratch, names)
      return call.run(given).finally(() => adopt(scratch, fresh))
    }
    const finish = await linkIntoTmp(scratch, command)
    let output: ToolOutput | undefined
    try {
      return (output = await call.run(given))
    } finally {
      await finish(output?.details?.kind === 'command' && output.details.jobId !== undefined)
    }
  }
  return { ...call, effects, run }
}
