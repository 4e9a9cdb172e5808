import { z } from 'zod'
import { defaultChoice, type RestoreTarget } from '#contract/restores'
import { restoredFilesText } from '../agent/conversation'
import type { Tool } from './pipeline/tool'

const input = z.object({ file_path: z.string().optional() })

export const undoTool: Tool<z.infer<typeof input>> = {
  name: 'Undo',
  description: `Undoes (reverts) the file changes of the latest turn that made any, those of commands included, and keeps the user's own edits. With file_path it undoes all of this session's changes to that file or folder. Use it only when the user asks you to undo or revert your work.
Right: Undo. Wrong: git checkout, git restore or git reset, which also destroy the user's uncommitted work.`,
  input,
  mainOnly: true,
  deferred: true,
  async prepare({ file_path }, { undo, workspace }) {
    const target: RestoreTarget = file_path
      ? { kind: 'file', path: await workspace.files.resolve(file_path) }
      : { kind: 'turn' }
    const preview = await undo.preview(target)
    if (!preview?.items.length) throw new Error('There is no recorded change to undo.')
    return {
      effects: [{ kind: 'undo' }],
      proposal: { kind: 'undo', preview },
      async run() {
        const report = await undo.apply(defaultChoice(preview))
        const caveat = preview.ranCommands
          ? '\nWhat commands did to dependencies, caches and build output stays.'
          : ''
        return {
          content: restoredFilesText(report) + caveat,
          ...(report.restored.length === 0 && !report.index && { status: 'error' }),
        }
      },
    }
  },
}
