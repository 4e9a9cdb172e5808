import { z } from 'zod'
import description from '#resources/prompts/tools/Write.md?raw'
import { adoptEndings, endingsOf } from '../workspace/line-endings'
import { openForChange, proposeChange } from './file-change'
import type { Tool } from './tool'

const input = z.object({ file_path: z.string().min(1), content: z.string() })

export const writeTool: Tool<z.infer<typeof input>> = {
  name: 'Write',
  description,
  input,
  async prepare({ file_path, content }, context) {
    const target = await openForChange(file_path, context)
    const { current, name } = target
    if (!current) return proposeChange(target, content, `Created ${name}.`, context)

    const unmarked = current.bom ? content.replace(/^\ufeff/, '') : content
    const [usual] = endingsOf(current.text)
    const text = usual ? adoptEndings(current.text, unmarked, usual) : unmarked
    const report =
      text === current.text
        ? `${name} already has this content. Write keeps a file's encoding and line endings.`
        : `Replaced the content of ${name}.`
    return proposeChange(target, text, report, context)
  },
}
