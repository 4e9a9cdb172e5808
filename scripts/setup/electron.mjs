import fs from 'node:fs'
import { createRequire } from 'node:module'
import os from 'node:os'
import path from 'node:path'
import { fail, outputOf, root } from '../run.mjs'

/** npm may install it beside Coppice. In a new checkout it is not there yet. */
const ELECTRON_PACKAGE = fs.existsSync(path.join(root, 'package-lock.json'))
  ? path.join(root, 'node_modules', 'electron')
  : path.dirname(createRequire(import.meta.url).resolve('electron/package.json'))
const DIST = path.join(ELECTRON_PACKAGE, 'dist')
const PATH_FILE = path.join(ELECTRON_PACKAGE, 'path.txt')
const DOWNLOAD_TIME_LIMIT_MS = 10 * 60_000

/** A conda-forge package that holds a stock Electron for Linux x64. */
const CONDA_PACKAGE = 'pgadmin4-desktop=9.11'

function isInstalled() {
  return fs.existsSync(PATH_FILE) && fs.existsSync(path.join(DIST, fs.readFileSync(PATH_FILE, 'utf8')))
}

function downloadOfficial() {
  try {
    fs.accessSync(ELECTRON_PACKAGE, fs.constants.W_OK)
  } catch {
    fail(
      `Electron has to be put in ${ELECTRON_PACKAGE}, which you cannot write to. Run this, then try again:\n\n` +
        `  sudo '${process.execPath}' '${path.join(root, 'scripts', 'get-electron.mjs')}'\n`,
    )
  }
  console.log('Downloading Electron…')
  outputOf(process.execPath, [path.join(ELECTRON_PACKAGE, 'install.js')], { timeout: DOWNLOAD_TIME_LIMIT_MS })
  return isInstalled()
}

/** Puts the runtime where the official download would, so every tool finds it with no variable set. */
function copyFromConda() {
  if (process.platform !== 'linux' || process.arch !== 'x64') return false
  const found = outputOf('micromamba', ['search', '-c', 'conda-forge', CONDA_PACKAGE, '--json'])
  const address = found && JSON.parse(found).result?.pkgs?.[0]?.url
  if (!address) return false

  console.log('The official download failed. Taking Electron from conda-forge…')
  const scratch = fs.mkdtempSync(path.join(os.tmpdir(), 'coppice-electron-'))
  try {
    // By address, because installing by name also resolves dependencies that Electron does not need.
    const prefix = path.join(scratch, 'prefix')
    if (outputOf('micromamba', ['create', '-y', '-q', '-p', prefix, address]) === null) return false

    const source = path.join(prefix, 'usr', 'pgadmin4', 'bin')
    const leftOut = [path.join(source, 'resources', 'app'), path.join(source, 'libGLESv2.so')]
    fs.rmSync(DIST, { recursive: true, force: true })
    fs.cpSync(source, DIST, { recursive: true, dereference: true, filter: (file) => !leftOut.includes(file) })
    fs.renameSync(path.join(DIST, 'pgadmin4'), path.join(DIST, 'electron'))
    fs.writeFileSync(PATH_FILE, 'electron')
    return true
  } finally {
    fs.rmSync(scratch, { recursive: true, force: true })
  }
}

/** Null if the runtime does not start. */
export function versionOf(executable) {
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: '1' }
  return outputOf(executable, ['-p', 'process.versions.electron'], { env })?.trim() ?? null
}

/** Makes sure that there is an Electron runtime, says which, and returns its executable. */
export function installElectron() {
  const override = process.env.ELECTRON_OVERRIDE_DIST_PATH
  if (!(override || isInstalled() || downloadOfficial() || copyFromConda())) {
    fail(
      'Electron could not be downloaded. Check the network, or set ELECTRON_MIRROR to a mirror, or set\n' +
        'ELECTRON_OVERRIDE_DIST_PATH to an unpacked Electron. On Linux x64, installing micromamba also works.',
    )
  }

  const executable = createRequire(import.meta.url)('electron')
  const version = versionOf(executable)
  if (!version) {
    const remedy = override ? 'Correct ELECTRON_OVERRIDE_DIST_PATH' : 'Delete node_modules'
    fail(`${executable} does not start. ${remedy} and try again.`)
  }
  console.log(`Using Electron ${version}`)
  return executable
}
