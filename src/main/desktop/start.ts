import path from 'node:path'
import { app, dialog, Menu } from 'electron'
import { z } from 'zod'
import { errorMessage } from '#contract/errors'
import type { Launch } from '#contract/launch'
import { flushLog, logError, startLog } from '../system/log'
import { StoragePaths } from '../system/storage/paths'
import type { Connect } from './engines'
import { Frame } from './frame'
import { registerPageScheme } from './page'

/**
 * Electron garbles data for the first instance that has a zero byte beside a blank, as a Chinese path with a space has, and the
 * second instance then kills the first (electron/electron#52020). Base64 has neither.
 */
function encodeLaunch(launch: Launch): { base64: string } {
  return { base64: Buffer.from(JSON.stringify(launch)).toString('base64') }
}

async function decodeLaunch(data: unknown): Promise<Launch> {
  const { launchSchema } = await import('#contract/launch')
  const { base64 } = z.object({ base64: z.string() }).parse(data)
  return launchSchema.parse(JSON.parse(Buffer.from(base64, 'base64').toString()))
}

/** Starts the app, or hands the launch to the instance that already uses this configuration folder. */
export async function startDesktop(launch: Launch, mainFolder: string, connect: Connect): Promise<void> {
  if (!app.requestSingleInstanceLock(encodeLaunch(launch))) return app.exit(0)

  const storage = new StoragePaths(process.env)
  startLog(storage.own('logs'))
  registerPageScheme()
  // Electron would build a menu of its own first.
  Menu.setApplicationMenu(null)
  const frame = new Frame(storage, path.dirname(mainFolder), launch, connect)
  // One error must not take the other sessions down with it.
  process.on('uncaughtException', (error) => frame.report(error))
  process.on('unhandledRejection', (error) => frame.report(error))
  const { started, window } = frame
  started.catch(async (error: unknown) => {
    logError('start', error)
    await flushLog()
    dialog.showErrorBox(
      'Coppice could not start',
      `${errorMessage(error)}\n\nIf this happens again, reinstall Coppice.`,
    )
    app.exit(1)
  })

  app.on('second-instance', (_event, _argv, _cwd, data) => {
    void started.then(async (desktop) => {
      window.show()
      return desktop.open(await decodeLaunch(data))
    })
  })
  // macOS: a folder dropped on the Dock icon, and a click on the icon with no window open.
  app.on('open-file', (event, folder) => {
    event.preventDefault()
    void started.then((desktop) => desktop.open({ folder, options: {} }))
  })
  app.on('activate', () => void started.then(() => window.show()))
  app.on('window-all-closed', () => process.platform !== 'darwin' && app.quit())
  // Electron gets ready only after this. Later, each step of the read would wait behind Chromium's own start.
  await frame.stateLoaded
}
