import { z } from 'zod'
import { adoptEndings, listLineEndings } from '../workspace/text/line-endings'
import { type ChangeTarget, openForChange, proposeChange, requireFreshRead } from './shared/file-change'
import type { Tool } from './pipeline/tool'

const input = z.object({ file_path: z.string().min(1), content: z.string() })

export const writeTool: Tool<z.infer<typeof input>> = {
  name: 'Write',
  description: `Creates a file and its parent folders, or replaces a whole file that you have Read. An existing file keeps its encoding and line endings. To change part of a file, use Edit.

Right: content is the complete file.
Wrong: content with "// rest unchanged", which deletes the rest.`,
  input,
  editedPaths: ({ file_path }) => [file_path],
  hookResponse: ({ input: { content }, filePath, before }) => ({
    type: before === null ? 'create' : 'update',
    filePath,
    content,
  }),
  async prepare({ file_path, content }, context) {
    await context.workspace.files.preferScratch(file_path, (file) => context.seenHash(file))
    const target = await openForChange(file_path, context)
    const { current, name } = target
    if (!current) return proposeChange(target, content, `Created ${name}.`, context)

    const text = replaceWhole(target, content)
    const report =
      text === current.text
        ? `${name} already has this content. Write keeps a file's encoding and line endings.`
        : `Replaced the content of ${name}.`
    return proposeChange(target, text, report, context)
  },
}

/** `content` with the file's line endings. The model must have read all that it replaces. */
export function replaceWhole(target: ChangeTarget, content: string): string {
  const { current } = target
  if (!current) return content
  requireFreshRead(target)
  const unmarked = current.bom ? content.replace(/^\ufeff/, '') : content
  const [usual] = listLineEndings(current.text)
  return usual ? adoptEndings(current.text, unmarked, usual) : unmarked
}
