import { type Part, textPart } from '#contract/messages'
import type { ToolOutput } from './tool'

/** The output with these texts after it. */
export function withRemarks(output: ToolOutput, remarks: readonly string[]): ToolOutput {
  const { content } = output
  if (remarks.length === 0) return output
  const parts: Part[] = typeof content === 'string' ? [textPart(content)] : content
  return { ...output, content: [...parts, ...remarks.map(textPart)] }
}
