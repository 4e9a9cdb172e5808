import { fail, lacksDisplay } from '../run.mjs'
import { installDependencies } from './dependencies.mjs'
import { installElectron } from './electron.mjs'
import { installSystemPackages } from './system-packages.mjs'

/** Installs whatever is missing and returns the Electron executable. */
export function setUp({ tests = false } = {}) {
  const [major, minor] = process.versions.node.split('.').map(Number)
  if (major < 20 || (major === 20 && minor < 19)) {
    fail(`Coppice needs Node.js 20.19 or newer, and this is ${process.versions.node}.`)
  }
  // Editors built on Electron leak this into their terminals, and with it Electron opens no window.
  delete process.env.ELECTRON_RUN_AS_NODE
  installDependencies()
  installSystemPackages({ tests, virtualDisplay: tests && lacksDisplay })
  return installElectron()
}

export function requireDisplay() {
  if (lacksDisplay) {
    fail(
      'There is no display for the window. Start from a desktop, or use: node out/main/coppice.js -p "TASK"',
    )
  }
}
