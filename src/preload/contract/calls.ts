import { isRecord, parseJson } from './json'
import type { ToolCall } from './messages'
import { parsePatchCommand, patchedPaths } from './patch-command'
import { CALL_TOOL, PATCH_TOOL, realToolName, toolFacts } from './tools'

export interface Invocation {
  name: string
  input: Record<string, unknown>
}

/** Empty for anything else. The tool's own schema then names what is missing. */
function objectFrom(value: unknown): Record<string, unknown> {
  const parsed = typeof value === 'string' ? parseJson(value) : value
  return isRecord(parsed) ? parsed : {}
}

function unwrap(call: ToolCall): Invocation {
  const input = objectFrom(call.arguments)
  if (call.name !== CALL_TOOL || typeof input.name !== 'string') return { name: call.name, input }
  return { name: input.name, input: objectFrom(input.input) }
}

/** The tool and input that a call stands for, with notes for the model on what differs from what it wrote. */
export function interpretCall(call: ToolCall): Invocation & { notes: string[] } {
  const { name: written, input } = unwrap(call)
  const name = realToolName(written)
  const command = input.command ?? input.cmd
  const patching =
    name === 'Bash' && !input.task_id && typeof command === 'string' ? parsePatchCommand(command) : null
  if (!patching) return { name, input, notes: name === written ? [] : [`${written} was run as ${name}.`] }

  const skipped =
    'Only the patch was applied. The commands after it did not run: send them in a new Bash call.'
  return {
    name: PATCH_TOOL,
    input: { input: patching.patch, shell: { cwd: input.cwd ?? input.workdir, cd: patching.folder } },
    notes: [
      ...(patching.folder ? ['The cd held for this patch only.'] : []),
      ...(patching.hasMore ? [skipped] : []),
    ],
  }
}

/** The tool and input that a call stands for, looking through `CallTool`, aliases and patches sent as commands. */
export function parseCall(call: ToolCall): Invocation {
  const { name, input } = interpretCall(call)
  return { name, input }
}

const USUAL_SUBJECTS =
  'command file_path filePath pattern path url target query task_id uri description'.split(' ')
const MAX_SUBJECT_CHARACTERS = 500

/** The command, path or pattern that a one-line summary of the call shows. */
export function findSubject({ name, input }: Invocation): string {
  if (name === PATCH_TOOL && typeof input.input === 'string')
    return patchedPaths(input.input).join(', ').slice(0, MAX_SUBJECT_CHARACTERS)
  const fields = [toolFacts(name).subject ?? [], USUAL_SUBJECTS].flat()
  const subject = fields.map((field) => input[field]).find((value) => typeof value === 'string')
  return subject?.slice(0, MAX_SUBJECT_CHARACTERS) ?? ''
}
