import { z } from 'zod'
import type { PreparedCall, Tool } from './pipeline/tool'

const input = z.object({ skill: z.string().min(1), args: z.string().optional() })

export type PrepareSkill = (
  name: string,
  args: string,
  callId: string,
  signal: AbortSignal,
) => Promise<PreparedCall>

export function skillTool(prepare: PrepareSkill): Tool<z.infer<typeof input>> {
  return {
    name: 'Skill',
    description: `Loads a skill that you were told of, when the task fits its description. For questions about Coppice itself (hooks, settings, keys…) use coppice-help, with the topic in English as args.`,
    input,
    prepare: ({ skill, args = '' }, { callId, signal }) =>
      prepare(skill.trim().replace(/^\//, ''), args.trim(), callId, signal),
  }
}
