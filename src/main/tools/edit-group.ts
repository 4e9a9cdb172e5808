import { interpretCall } from '#contract/calls'
import type { ToolCall } from '#contract/messages'
import type { Proposal } from '#contract/questions'
import { shownPath } from '../system/paths'
import type { Workspace } from '../workspace/workspace'
import type { ToolCatalogue } from './catalogue'
import { correctCall } from './corrections'
import { showChange } from './file-change'
import type { PlannedChange, PreparedCall } from './tool'

/** These run no code, so it does no harm if they see a file with the reply's later edits. */
const HARMLESS = ['Read', 'LS', 'Glob', 'Grep', 'TodoWrite']

/** The change of a call that edits exactly one file. */
export function onlyChange({ changes = [] }: PreparedCall): PlannedChange | undefined {
  return changes.length === 1 ? changes[0] : undefined
}

async function editedFiles(
  call: ToolCall,
  catalogue: ToolCatalogue,
  workspace: Workspace,
): Promise<string[] | null> {
  const { tool, input } = await correctCall(interpretCall(call), catalogue, workspace)
  if (!tool.editedPaths) return HARMLESS.includes(tool.name) ? [] : null
  const paths = tool.editedPaths(tool.input.parse(input))
  return Promise.all(paths.map((spelled) => workspace.files.resolve(spelled)))
}

/** Those of `calls` that edit only the file at `path`, up to the first call that could depend on its content. */
export async function findEditsTo(
  path: string,
  calls: readonly ToolCall[],
  catalogue: ToolCatalogue,
  workspace: Workspace,
): Promise<ToolCall[]> {
  const edits: ToolCall[] = []
  for (const call of calls) {
    // A call with bad arguments will fail by itself.
    const files = call.broken ? [] : await editedFiles(call, catalogue, workspace).catch((): string[] => [])
    if (!files || (files.includes(path) && files.length > 1)) break
    if (files.includes(path)) edits.push(call)
  }
  return edits
}

export async function proposeTogether(
  { path, before, after }: PlannedChange,
  root: string,
): Promise<Proposal> {
  return { kind: 'edit', ...(await showChange(shownPath(root, path), before, after)) }
}
