import { z } from 'zod'
import description from '#resources/prompts/tools/Skill.md?raw'
import type { PreparedCall, Tool } from './pipeline/tool'

const input = z.object({ skill: z.string().min(1), args: z.string().optional() })

export function skillTool(
  prepare: (name: string, args: string, callId: string, signal: AbortSignal) => Promise<PreparedCall>,
): Tool<z.infer<typeof input>> {
  return {
    name: 'Skill',
    description,
    input,
    prepare: ({ skill, args = '' }, { callId, signal }) =>
      prepare(skill.trim().replace(/^\//, ''), args.trim(), callId, signal),
  }
}
