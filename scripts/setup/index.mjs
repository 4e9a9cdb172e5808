import { statSync } from 'node:fs'
import path from 'node:path'
import { fail, isRoot, lacksDisplay, outputOf } from '../run.mjs'
import { installDependencies } from './dependencies.mjs'
import { installElectron } from './electron.mjs'
import { fetchLinuxParts } from './linux-parts.mjs'
import { installSystemPackages } from './system-packages.mjs'

/** Installs whatever is missing and returns the Electron executable. */
export function setUp({ tests = false, packages = false } = {}) {
  const [major, minor] = process.versions.node.split('.').map(Number)
  if (major < 20 || (major === 20 && minor < 19)) {
    fail(`Coppice needs Node.js 20.19 or newer, and this is ${process.versions.node}.`)
  }
  // Editors built on Electron leak this into their terminals, and with it Electron opens no window.
  delete process.env.ELECTRON_RUN_AS_NODE
  installDependencies()
  if (process.platform !== 'linux') fetchLinuxParts()
  installSystemPackages({ tests, packages, virtualDisplay: tests && lacksDisplay })
  return installElectron()
}

/** Without user namespaces, as on Ubuntu 24.04, Chromium's sandbox needs its helper to be setuid root. */
function requireSandbox(electron) {
  const helper = path.join(path.dirname(electron), 'chrome-sandbox')
  const stats = statSync(helper, { throwIfNoEntry: false })
  if (process.platform !== 'linux' || isRoot || !stats || (stats.uid === 0 && stats.mode & 0o4000)) return
  if (
    outputOf('unshare', ['--version']) === null ||
    outputOf('unshare', ['--user', '--map-root-user', 'true']) !== null
  )
    return
  fail(
    `Electron's sandbox needs one step as root here. Run this, then try again:\n\n  sudo chown root '${helper}' && sudo chmod 4755 '${helper}'\n`,
  )
}

export function requireWindow(electron) {
  requireSandbox(electron)
  if (lacksDisplay) {
    fail(
      'There is no display for the window. Start from a desktop, or use: node out/main/coppice.js -p "TASK"',
    )
  }
}
