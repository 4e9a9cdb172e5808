import { writeFile } from 'node:fs/promises'
import path from 'node:path'
import { app, dialog } from 'electron'
import type { Handlers } from '#contract/commands'
import { errorMessage, CommandError } from '#contract/errors'
import type { Engine } from '../engine/engine'
import type { MainWindow } from './window'

export function exportCommands({ commands }: Engine, window: MainWindow): Handlers<'export.session'> {
  return {
    async 'export.session'(at) {
      const { title, text } = await commands['history.markdown'](at)
      if (!window.current) return
      const name = title.replace(/[^\p{L}\p{N}]+/gu, '-').replace(/^-|-$/g, '') || 'session'
      const { canceled, filePath } = await dialog.showSaveDialog(window.current, {
        defaultPath: path.join(app.getPath('downloads'), `${name}.md`),
        filters: [{ name: 'Markdown', extensions: ['md'] }],
        properties: ['showOverwriteConfirmation', 'createDirectory'],
      })
      if (canceled) return
      await writeFile(filePath, text).catch((error: unknown) => {
        throw new CommandError('export-failed', errorMessage(error))
      })
    },
  }
}
