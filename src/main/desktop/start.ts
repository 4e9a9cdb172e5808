import module from 'node:module'
import path from 'node:path'
import { app, Menu } from 'electron'
import { z } from 'zod'
import type { Launch } from '../sessions/launch'
import { makePrivateFolderSync } from '../system/private-files'
import { Storage } from '../system/storage'
import { registerPageScheme } from './page'

/**
 * Electron garbles a hand-over that has a zero byte beside a blank, as a Chinese path with a space has, and the
 * second instance then kills the first (electron/electron#52020). Base64 has neither.
 */
function handOver(launch: Launch): { base64: string } {
  return { base64: Buffer.from(JSON.stringify(launch)).toString('base64') }
}

async function takeOver(data: unknown): Promise<Launch> {
  const { launchSchema } = await import('../sessions/launch')
  const { base64 } = z.object({ base64: z.string() }).parse(data)
  return launchSchema.parse(JSON.parse(Buffer.from(base64, 'base64').toString()))
}

/** Starts the app, or hands the launch to the instance that already uses this configuration folder. */
export async function startDesktop(launch: Launch, mainFolder: string): Promise<void> {
  const storage = new Storage(process.env)
  const userData = storage.own('window')
  makePrivateFolderSync(userData)
  app.setPath('userData', userData)
  if (!app.requestSingleInstanceLock(handOver(launch))) return app.exit(0)

  registerPageScheme()
  // Electron would build a menu of its own first.
  Menu.setApplicationMenu(null)
  // The types are those of Node 20, on which the command line must run. Electron's Node is newer.
  const newer: object & { enableCompileCache?: (folder: string) => unknown } = module
  newer.enableCompileCache?.(path.join(userData, 'compile-cache'))
  const { Desktop } = await import('./desktop')
  const desktop = new Desktop(storage, path.dirname(mainFolder))
  // One fault must not take the other sessions down with it.
  process.on('uncaughtException', (error) => desktop.report(error))
  process.on('unhandledRejection', (error) => desktop.report(error))
  const started = app.whenReady().then(() => desktop.start(launch))

  app.on('second-instance', (_event, _argv, _cwd, data) => {
    void started.then(async () => {
      desktop.window.show()
      return desktop.open(await takeOver(data))
    })
  })
  // macOS: a folder dropped on the Dock icon, and a click on the icon with no window open.
  app.on('open-file', (event, folder) => {
    event.preventDefault()
    void started.then(() => desktop.open({ folder, options: {} }))
  })
  app.on('activate', () => void started.then(() => desktop.window.show()))
  app.on('window-all-closed', () => process.platform !== 'darwin' && app.quit())
}
