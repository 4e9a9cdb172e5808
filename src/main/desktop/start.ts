import path from 'node:path'
import { app } from 'electron'
import { type Launch, launchSchema } from '../sessions/launch'
import { makePrivateFolderSync } from '../system/private-files'
import { Storage } from '../system/storage'
import { Desktop } from './desktop'
import { registerPageScheme } from './page'

/** Quitting waits until every turn is logged and every child process has ended. */
function closeBeforeQuit(desktop: Desktop): void {
  let closing: Promise<void> | undefined
  app.on('will-quit', (event) => {
    event.preventDefault()
    closing ??= desktop.close().finally(() => app.exit(0))
  })
  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => app.quit())
}

/** Starts the app, or hands the launch to the instance that already uses this configuration folder. */
export function startDesktop(launch: Launch, mainFolder: string): void {
  const storage = new Storage(process.env)
  const userData = storage.own('window')
  makePrivateFolderSync(userData)
  app.setPath('userData', userData)
  if (!app.requestSingleInstanceLock(launch)) return app.exit(0)

  registerPageScheme()
  const desktop = new Desktop(storage, path.dirname(mainFolder))
  // One fault must not take the other sessions down with it.
  process.on('uncaughtException', (error) => desktop.report(error))
  process.on('unhandledRejection', (error) => desktop.report(error))
  const started = app.whenReady().then(() => {
    closeBeforeQuit(desktop)
    return desktop.start(launch)
  })

  app.on('second-instance', (_event, _argv, _cwd, data) => {
    void started.then(() => {
      desktop.window.show()
      return desktop.open(launchSchema.parse(data))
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
