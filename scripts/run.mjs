import { spawnSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import path from 'node:path'

export const root = path.resolve(import.meta.dirname, '..')
export const isRoot = process.getuid?.() === 0
export const lacksDisplay =
  process.platform === 'linux' && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY

export function fail(message) {
  console.error(`\n${message}`)
  process.exit(1)
}

/** Runs a program in the checkout with the terminal attached, and exits with its status if it fails. */
export function run(command, args, options = {}) {
  const { status, error } = spawnSync(command, args, { cwd: root, stdio: 'inherit', ...options })
  if (error) fail(`Could not run ${command}: ${error.message}`)
  if (status !== 0) process.exit(status ?? 1)
}

/** What a program prints, or null if it is missing or fails. */
export function outputOf(command, args, options = {}) {
  const { status, stdout } = spawnSync(command, args, { encoding: 'utf8', maxBuffer: 2 ** 26, ...options })
  return status === 0 ? stdout : null
}

export function readJson(...segments) {
  try {
    return JSON.parse(readFileSync(path.join(root, ...segments), 'utf8'))
  } catch {
    return null
  }
}

export function npm(...args) {
  // On Windows npm is a batch file, which only a shell can start.
  run('npm', args, { shell: process.platform === 'win32' })
}

/** The command line that starts an installed package's program, on any platform. */
export function packageCommand(name, program = name) {
  const { bin } = readJson('node_modules', name, 'package.json')
  return [process.execPath, path.join(root, 'node_modules', name, bin[program] ?? bin)]
}
