import type { Invocation } from '#contract/calls'
import { shownPath } from '../../system/fs/paths'
import { intendedPath } from '../../workspace/files/intended-path'
import type { Workspace } from '../../workspace/workspace'
import { correctArguments } from './arguments'
import type { ToolCatalogue } from '../catalogue'
import type { Tool } from './tool'

const PATH_ARGUMENTS = ['file_path', 'notebook_path', 'filePath', 'path']

/** A call as hooks and rules see it and as it runs. `notes` tell the model what was corrected. */
export interface CorrectedCall {
  tool: Tool
  input: Invocation['input']
  notes: string[]
}

export async function correctCall(
  invocation: Invocation & { notes?: string[] },
  catalogue: ToolCatalogue,
  { root, files }: Workspace,
): Promise<CorrectedCall> {
  const tool = catalogue.find(invocation.name)
  if (!tool) {
    const names = catalogue.names.filter((known) => !known.startsWith('mcp__'))
    throw new Error(`There is no tool named "${invocation.name}". Use one of: ${names.join(', ')}.`)
  }
  const notes = [...(invocation.notes ?? [])]
  if (tool.name !== invocation.name) notes.push(`${invocation.name} was run as ${tool.name}.`)
  // Only its own server knows what an MCP tool's arguments mean.
  if (tool.name.startsWith('mcp__')) return { tool, input: invocation.input, notes }

  const { input, notes: corrections } = correctArguments(tool, invocation.input)
  for (const name of PATH_ARGUMENTS) {
    const spelled = input[name]
    if (typeof spelled !== 'string') continue
    const intended = await intendedPath(spelled, files)
    if (intended !== spelled) corrections.push(`${spelled} was taken as ${shownPath(root, intended)}.`)
    input[name] = intended
  }
  return { tool, input, notes: [...notes, ...corrections] }
}
