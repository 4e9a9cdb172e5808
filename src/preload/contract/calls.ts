import { isRecord, parseJson } from './json'
import type { ToolCall } from './messages'

export const CALL_TOOL = 'CallTool'

export interface Invocation {
  name: string
  input: Record<string, unknown>
}

/** Empty for anything else. The tool's own schema then names what is missing. */
function objectFrom(value: unknown): Record<string, unknown> {
  const parsed = typeof value === 'string' ? parseJson(value) : value
  return isRecord(parsed) ? parsed : {}
}

/** The tool and input that a call stands for, looking through `CallTool`. */
export function invocationOf(call: ToolCall): Invocation {
  const input = objectFrom(call.arguments)
  if (call.name !== CALL_TOOL || typeof input.name !== 'string') return { name: call.name, input }
  return { name: input.name, input: objectFrom(input.input) }
}

const SUBJECT_FIELDS = [
  'command',
  'file_path',
  'filePath',
  'pattern',
  'path',
  'url',
  'target',
  'query',
  'task_id',
  'skill',
  'uri',
  'description',
]
const MAX_SUBJECT_CHARACTERS = 500

/** The command, path or pattern that a one-line account of the call names. */
export function subjectOf({ input }: Invocation): string {
  const subject = SUBJECT_FIELDS.map((field) => input[field]).find((value) => typeof value === 'string')
  return subject?.slice(0, MAX_SUBJECT_CHARACTERS) ?? ''
}
