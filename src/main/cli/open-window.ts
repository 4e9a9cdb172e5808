import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { createRequire } from 'node:module'
import path from 'node:path'
import { projectRoot } from '../sessions/project'
import type { Launch } from '../sessions/launch'
import { waitFor } from '../system/waiting'

/** An app that cannot reach the display or set up its sandbox has died by then. */
const START_MS = 1500

const requireFromHere = createRequire(import.meta.url)

function electronExecutable(): string {
  try {
    const executable: unknown = requireFromHere('electron')
    if (typeof executable === 'string') return executable
  } catch {
    // The next step is the same whatever went wrong.
  }
  throw new Error('Electron is not installed. Run "npm run setup" in the Coppice folder, or use coppice -p.')
}

/** Starts the desktop app with the same arguments. If it is running, the new process hands them over. */
export async function openWindow(appFolder: string, launch: Launch, args: readonly string[]): Promise<void> {
  if (launch.folder) await projectRoot(launch.folder)
  if (process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) {
    throw new Error('There is no display to open a window on. Use coppice -p "TASK" instead.')
  }

  const { ELECTRON_RUN_AS_NODE: _, ...env } = process.env
  // Chromium refuses to run its sandbox as root.
  const switches = process.getuid?.() === 0 ? ['--no-sandbox'] : []
  const app = spawn(electronExecutable(), [...switches, path.resolve(appFolder), ...args], {
    env,
    detached: true,
    stdio: 'ignore',
  })
  await once(app, 'spawn')
  await waitFor(once(app, 'exit'), START_MS)
  if (app.signalCode ?? app.exitCode) {
    throw new Error(
      `The window could not start (${app.signalCode ?? `exit code ${app.exitCode}`}). To see why, run "npm start" in ${appFolder}.`,
    )
  }
  app.unref()
}
