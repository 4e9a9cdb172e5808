import { writeSync } from 'node:fs'
import type { IPty } from '@lydell/node-pty'
import { MAX_INPUT_CHARACTERS, type TerminalSize } from '#contract/terminal-commands'
import { errorCode } from '../../system/errors'
import { MARK_VARIABLE, pidExists } from '../../system/process/process-table'
import type { ShellLaunch } from '../protocol'

const INTERRUPT = '\x03'
const RETRY_MS = 5
const EXIT_POLL_MS = 40
/** Room for the longest paste, in any script. */
const MAX_WAITING_BYTES = 4 * MAX_INPUT_CHARACTERS

interface ShellListener {
  onOutput: (data: string) => void
  onExit: (code: number | null) => void
}

/** One run of the shell on a PTY. */
export class Shell {
  #waiting = Buffer.alloc(0)
  #retry: NodeJS.Timeout | undefined
  #holding: NodeJS.Timeout | undefined
  #isOpen = true

  static async start(launch: ShellLaunch, size: TerminalSize, listener: ShellListener): Promise<Shell> {
    const { spawn } = await import('@lydell/node-pty')
    const env = { ...launch.environment, [MARK_VARIABLE]: process.env[MARK_VARIABLE] }
    return new Shell(spawn(launch.file, launch.args, { ...size, cwd: launch.cwd, env }), listener)
  }

  private constructor(
    private readonly pty: IPty,
    { onOutput, onExit }: ShellListener,
  ) {
    pty.onData(onOutput)
    pty.onExit(({ exitCode, signal }) => {
      this.#isOpen = false
      onExit(signal ? null : exitCode)
    })
  }

  write(data: string, isBinary = false): void {
    if (!this.#isOpen) return
    if (process.platform === 'win32') return this.pty.write(data)
    // Ctrl+C does not wait behind a paste that nothing reads.
    if (data === INTERRUPT) this.#waiting = Buffer.alloc(0)
    if (this.#waiting.length > MAX_WAITING_BYTES) return
    this.#waiting = Buffer.concat([this.#waiting, Buffer.from(data, isBinary ? 'latin1' : 'utf8')])
    this.#writeWaiting()
  }

  resize({ cols, rows }: TerminalSize): void {
    try {
      if (this.#isOpen) this.pty.resize(cols, rows)
    } catch {
      // The shell has just exited.
    }
  }

  /** While output is not read, a program that writes has to wait. */
  hold(isHeld: boolean): void {
    clearInterval(this.#holding)
    if (!isHeld) return this.pty.resume()
    this.pty.pause()
    // Soon after the shell exits, node-pty drops what has not been read.
    this.#holding = setInterval(() => pidExists(this.pty.pid) || this.hold(false), EXIT_POLL_MS)
  }

  /** node-pty's own write blocks until the program reads, and a program that echoes would then never go on. */
  #writeWaiting(): void {
    clearTimeout(this.#retry)
    if (!this.#isOpen || !('fd' in this.pty) || typeof this.pty.fd !== 'number') return
    try {
      this.#waiting = this.#waiting.subarray(writeSync(this.pty.fd, this.#waiting))
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') this.#waiting = Buffer.alloc(0)
    }
    if (this.#waiting.length > 0) this.#retry = setTimeout(() => this.#writeWaiting(), RETRY_MS)
  }
}
