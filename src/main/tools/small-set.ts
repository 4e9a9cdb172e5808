import { isRecord } from '#contract/json'
import type { ToolName } from '#contract/tools'
import type { ToolDefinition } from '../agent/model'
import type { Tool } from './pipeline/tool'

/** The tools that a small window declares, with their main arguments. `ToolSearch` gives the whole definition. */
const SMALL_SET: Record<string, Tool['short']> = {
  Read: {
    description: 'Reads a file. Each line comes after its number and a tab. offset and limit are in lines.',
    fields: ['file_path', 'offset', 'limit'],
  },
  Write: { description: 'Creates a file, or replaces all of it.', fields: ['file_path', 'content'] },
  Edit: {
    description: 'Replaces old_string in a file. It must be unique and exact, without line numbers.',
    fields: ['file_path', 'old_string', 'new_string', 'replace_all'],
  },
  Glob: { description: 'Finds files by name, such as src/**/*.ts.', fields: ['pattern'] },
  Grep: {
    description: 'Searches files with a regular expression.',
    fields: ['pattern', 'path', 'output_mode'],
  },
  Bash: {
    description: 'Runs a shell command, with no input. Start servers in the background.',
    fields: ['command', 'run_in_background'],
  },
} satisfies Partial<Record<ToolName, unknown>>

/** Above this size there is room for a few more tools, whole. The task list helps most where summaries are frequent. */
const MIDDLE_SIZE = { window: 10_000, tools: ['TodoWrite', 'AskUserQuestion', 'Skill'] }

/** The short form of a definition, or `null` for a tool that a small window defers. */
export function shortenTool(tool: ToolDefinition, window: number): ToolDefinition | null {
  // The reviewer cannot finish without this tool, which only it has.
  if (tool.name === 'ReportFindings') return tool
  if (window > MIDDLE_SIZE.window && MIDDLE_SIZE.tools.includes(tool.name)) return tool
  return toShortForm(tool, SMALL_SET[tool.name])
}

export function toShortForm(tool: ToolDefinition, short: Tool['short']): ToolDefinition | null {
  const { properties, required } = tool.parameters
  if (!short || !isRecord(properties)) return null
  const kept = Object.entries(properties).flatMap(([field, schema]): [string, unknown][] =>
    short.fields.includes(field) && isRecord(schema)
      ? [[field, { type: schema.type, enum: schema.enum }]]
      : [],
  )
  const parameters = { type: 'object', properties: Object.fromEntries(kept), required }
  return { name: tool.name, description: short.description, parameters }
}
