import { isRecord, parseJson } from './json'
import type { ToolCall } from './messages'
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
  const { name, input: given, ...beside } = input
  // Some models put the inner arguments beside the name.
  const inner = given === '' || given === undefined || given === null ? beside : given
  const parsed = typeof inner === 'string' ? parseJson(inner) : inner
  // Input that cannot be read must not run as no input. `CallTool` itself then explains.
  return isRecord(parsed) ? { name, input: parsed } : { name: CALL_TOOL, input: { name } }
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

const QUOTED_FOLDER = String.raw`'([^'\n]+)'|"([^"$\x60\n]+)"|([^\s;&|<>()'"$\x60\\*?]+)`
const OPENING = new RegExp(
  String.raw`^\s*(?:cd[ \t]+(?:${QUOTED_FOLDER})[ \t]*(?:&&|;|\n)\s*)?apply_?patch[ \t]*<<[ \t]*\\?(['"]?)([\w-]+)\4(.*)\r?\n`,
)

interface PatchCommand {
  patch: string
  /** Where a `cd` before the patch leads. */
  folder: string | undefined
  hasMore: boolean
}

/** Reads `apply_patch <<'EOF'`. As in Codex, the text is taken as written even if `EOF` has no quotes. */
function parsePatchCommand(command: string): PatchCommand | null {
  const opening = OPENING.exec(command)
  if (!opening) return null
  const [head, single, double, bare, , delimiter, sameLine = ''] = opening
  const lines = command.slice(head.length).split(/\r?\n/)
  const found = lines.findIndex((line) => line.trimEnd() === delimiter)
  const end = found < 0 ? lines.length : found
  return {
    patch: lines.slice(0, end).join('\n'),
    folder: single ?? double ?? bare,
    hasMore: [sameLine, ...lines.slice(end + 1)].some((line) => line.trim() !== ''),
  }
}

export function patchedPaths(patch: string): string[] {
  const headers = patch.matchAll(/^\*\*\* (?:(?:Add|Update|Delete) File|Move to):(.+)$/gm)
  return [...new Set(Array.from(headers, ([, path = '']) => path.trim()))]
}
