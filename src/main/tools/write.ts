import { z } from 'zod'
import description from '#resources/prompts/tools/Write.md?raw'
import { adoptEndings, endingsOf } from '../workspace/text/line-endings'
import { type ChangeTarget, openForChange, proposeChange, requireFreshRead } from './shared/file-change'
import type { Tool } from './pipeline/tool'

const input = z.object({ file_path: z.string().min(1), content: z.string() })

export const writeTool: Tool<z.infer<typeof input>> = {
  name: 'Write',
  description,
  input,
  editedPaths: ({ file_path }) => [file_path],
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
  const [usual] = endingsOf(current.text)
  return usual ? adoptEndings(current.text, unmarked, usual) : unmarked
}
