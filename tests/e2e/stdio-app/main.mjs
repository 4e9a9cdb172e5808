// The built desktop app, with its engine in a child process: `coppice serve --stdio`.
import { spawn } from 'node:child_process'
import path from 'node:path'
import { app } from 'electron'
import { startDesktop } from '../../../out/main/start-desktop.js'
import { connectOverStdio } from '../../../out/main/stdio-client.js'

const built = path.resolve(import.meta.dirname, '../../../out/main')

function connect(_host, services) {
  const child = spawn(process.execPath, [path.join(built, 'coppice.js'), 'serve', '--stdio'], {
    env: { ...process.env, ELECTRON_RUN_AS_NODE: '1' },
    stdio: ['pipe', 'pipe', 'inherit'],
  })
  return connectOverStdio(child, { loginShell: true }, services)
}

const [, folder] = process.argv.slice(1).filter((arg) => !arg.startsWith('-'))
app.setPath('userData', path.join(process.env.HOME, 'window'))
await startDesktop({ folder, options: {} }, built, connect)
