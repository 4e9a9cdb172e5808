import { z } from 'zod'
import { CALL_TOOL } from '#contract/tools'
import type { Tool } from './pipeline/tool'

const input = z.object({ name: z.string(), input: z.record(z.string(), z.unknown()) })

/**
 * Many servers allow only declared names, so deferred tools are reached through this one. The pipeline
 * looks through it to the inner call, and gets here only when that call is `CallTool` again.
 */
export const callTool: Tool<z.infer<typeof input>> = {
  name: CALL_TOOL,
  description: `Runs a deferred tool by name, with the input that its schema from ToolSearch describes.`,
  input,
  prepare() {
    throw new Error('CallTool cannot run itself. Give the name of the deferred tool.')
  },
}
