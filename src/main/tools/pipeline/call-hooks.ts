import { isRecord } from '#contract/json'
import { joinText } from '#contract/messages'
import { PATCH_TOOL } from '#contract/tools'
import type { ResultStatus } from '#contract/results'
import { type Answer, mergeAnswers } from '../../extensions/hooks/answers'
import type { HookEvent } from '../../extensions/hooks/hook'
import type { DescribedCall } from '../../permissions/effects'
import type { ProposedCall } from './question'
import { type PreparedCall, type Tool, type ToolOutput, withRemarks } from './tool'

export interface HookRequest {
  signal: AbortSignal
  /** The text that matchers test. An event without a subject runs all its hooks. */
  subject?: string
  fields?: Record<string, unknown>
  call?: DescribedCall & { id: string }
  /** Whether to journal what the hooks change. That takes a scan of the project, so reads skip it. */
  isJournalled?: boolean
}

export interface Hooks {
  has(event: HookEvent): Promise<boolean>
  fire(event: HookEvent, occasion: HookRequest): Promise<Answer>
}

/** A call that has been described and has passed the hooks before approval. */
export interface ReadyCall {
  prepared: PreparedCall
  call: ProposedCall
  tool: Tool
  answer: Answer
  /** Notes for the model on corrections to its call. */
  notes: string[]
}

export type TimedOutput = ToolOutput & { durationMs: number }
export type Outcome = Omit<ToolOutput, 'status'> & { status?: ResultStatus; durationMs?: number }

export type Finish = () => Promise<Outcome>

export function isBlocked({ answer }: ReadyCall): boolean {
  return answer.blocks.length > 0 || answer.halt !== undefined
}

/** Scripts expect one file, with an absolute `file_path`, so they get a patch once for each of its files. */
function splitCallByFile({ call, prepared }: ReadyCall): ProposedCall[] {
  const { tool, input, effects } = call
  const [first] = effects
  if (!first || !('path' in first)) return [call]
  if (tool === PATCH_TOOL) {
    return effects.map((effect, index) => {
      const file_path = 'path' in effect ? (effect.link ?? effect.path) : undefined
      const content = prepared.changes?.[index]?.after ?? ''
      return { ...call, effects: [effect], input: { ...input, file_path, content } }
    })
  }
  const file_path = first.link ?? first.path
  if ('notebook_path' in input) return [{ ...call, input: { ...input, file_path, notebook_path: file_path } }]
  return ['file_path' in input ? { ...call, input: { ...input, file_path } } : call]
}

/** Runs the hooks of an event with the fields that CSC gives them. */
export async function fireForCall(
  hooks: Hooks,
  event: HookEvent,
  ready: ReadyCall,
  signal: AbortSignal,
  moreFields: (call: ProposedCall) => Record<string, unknown> = () => ({}),
): Promise<Answer> {
  const answers: Answer[] = []
  for (const call of splitCallByFile(ready)) {
    const fields = { tool_name: call.tool, tool_input: call.input, tool_use_id: call.id, ...moreFields(call) }
    const request = { signal, subject: call.tool, call, fields, isJournalled: !ready.tool.readOnly }
    answers.push(await hooks.fire(event, request))
  }
  const answer = mergeAnswers(answers)
  // Allowing one file of a patch allows none of the others.
  const isPartlyAllowed = answer.permission === 'allow' && answers.some(({ permission }) => !permission)
  return isPartlyAllowed ? { ...answer, permission: undefined } : answer
}

/** A response that a hook has rewritten, as text for the model. */
function responseToText(response: unknown): string {
  if (typeof response === 'string') return response
  if (Array.isArray(response)) return response.map(responseToText).join('\n')
  if (!isRecord(response)) return JSON.stringify(response)
  const { stdout, stderr, text, content, file } = response
  if (typeof stdout === 'string') return [stdout, stderr].filter(Boolean).map(responseToText).join('\n')
  const inner = text ?? content ?? file
  return inner === undefined ? JSON.stringify(response) : responseToText(inner)
}

export function listHookRemarks({ blocks, context }: Answer): string[] {
  return [...blocks, ...context].map((text) => `A hook says: ${text}`)
}

/** Runs the hooks that follow a call, and returns the output with their changes. */
export async function afterCall(
  hooks: Hooks,
  ready: ReadyCall,
  output: ToolOutput,
  signal: AbortSignal,
): Promise<ToolOutput> {
  const event = output.status === 'error' ? 'PostToolUseFailure' : 'PostToolUse'
  if (output.status === 'cancelled' || !(await hooks.has(event))) return output
  const text = typeof output.content === 'string' ? output.content : joinText(output.content)
  const answer = await fireForCall(hooks, event, ready, signal, ({ input, effects: [effect] }) => {
    if (output.status) return { error: text, is_interrupt: false }
    const filePath = effect && 'path' in effect ? effect.path : undefined
    const response = ready.tool.hookResponse?.({ input, text, filePath, before: output.changes?.[0]?.before })
    return { tool_response: response ?? { filePath, content: text } }
  })
  const replacement =
    answer.toolOutput ?? (ready.call.tool.startsWith('mcp__') ? answer.mcpOutput : undefined)
  const content = replacement === undefined ? output.content : responseToText(replacement)
  return withRemarks({ ...output, content }, listHookRemarks(answer))
}
