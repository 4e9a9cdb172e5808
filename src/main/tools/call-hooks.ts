import { textOf } from '#contract/messages'
import type { Answer } from '../extensions/hooks/answers'
import type { HookEvent } from '../extensions/hooks/hook'
import type { DescribedCall } from '../permissions/effects'
import type { ProposedCall } from './approval'
import { printedIn } from './job-report'
import { withRemarks } from './remarks'
import type { ToolOutput } from './tool'

export interface Occasion {
  signal: AbortSignal
  /** What matchers test. An event without one runs all its hooks. */
  subject?: string
  fields?: Record<string, unknown>
  call?: DescribedCall & { id: string }
  /** What the hooks change is journalled. That takes a scan, which a read is spared. */
  isJournalled?: boolean
}

export interface Hooks {
  has(event: HookEvent): Promise<boolean>
  fire(event: HookEvent, occasion: Occasion): Promise<Answer>
}

/** As CSC gives it. Scripts expect an absolute `file_path`. */
export function callOccasion(
  call: ProposedCall,
  isReadOnly: boolean,
  signal: AbortSignal,
  more = {},
): Occasion {
  const {
    id,
    tool,
    input,
    effects: [effect],
  } = call
  const file =
    'file_path' in input && effect && 'path' in effect ? { file_path: effect.link ?? effect.path } : {}
  const fields = { tool_name: tool, tool_input: { ...input, ...file }, tool_use_id: id, ...more }
  return { signal, subject: tool, call, fields, isJournalled: !isReadOnly }
}

function responseOf(
  { tool, input, effects: [effect], proposal }: ProposedCall,
  { details }: ToolOutput,
  text: string,
): unknown {
  const filePath = effect && 'path' in effect ? effect.path : undefined
  const originalFile =
    proposal?.kind === 'edit' && proposal.diff.kind === 'text' ? proposal.diff.before : undefined
  if (tool === 'Bash') return { stdout: printedIn(text), stderr: '', interrupted: false }
  if (tool === 'Edit')
    return { filePath, oldString: input.old_string, newString: input.new_string, originalFile }
  if (tool === 'Write')
    return {
      type: details?.kind === 'edit' && details.created ? 'create' : 'update',
      filePath,
      content: input.content,
    }
  return tool.startsWith('mcp__') ? [{ type: 'text', text }] : { filePath, content: text }
}

export function remarksOf({ blocks, context }: Answer): string[] {
  return [...blocks, ...context].map((text) => `A hook says: ${text}`)
}

/** Runs the hooks that follow a call, and gives its output as they leave it. */
export async function afterCall(
  hooks: Hooks,
  call: ProposedCall,
  output: ToolOutput,
  isReadOnly: boolean,
  signal: AbortSignal,
): Promise<ToolOutput> {
  const event = output.status === 'error' ? 'PostToolUseFailure' : 'PostToolUse'
  if (output.status === 'cancelled' || !(await hooks.has(event))) return output
  const text = typeof output.content === 'string' ? output.content : textOf(output.content)
  const more = output.status
    ? { error: text, is_interrupt: false }
    : { tool_response: responseOf(call, output, text) }
  const answer = await hooks.fire(event, callOccasion(call, isReadOnly, signal, more))
  const { toolOutput } = answer
  const content =
    toolOutput === undefined || !call.tool.startsWith('mcp__')
      ? output.content
      : typeof toolOutput === 'string'
        ? toolOutput
        : JSON.stringify(toolOutput)
  return withRemarks({ ...output, content }, remarksOf(answer))
}
