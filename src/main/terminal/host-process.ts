import type { Duplex } from 'node:stream'
import { CommandError } from '#contract/errors'
import { keepLatestText } from '../system/process/run-program'
import type { ProcessTree } from '../system/process/process-tree'
import type { Processes } from '../system/process/processes'
import { keepVariables } from '../system/shell/variables'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import hostProgram from './host/index?modulePath'
import { type HostReport, onMessage, sendMessage, type ShellLaunch, type ViewRequest } from './protocol'

const MAX_ERROR_CHARACTERS = 2000

interface HostListener {
  onOutput: (view: string, data: string) => void
  onExit: (code: number | null) => void
}

/**
 * A terminal's own process. node-pty leaves the PTY open in every program that its process starts later,
 * so from main a sandboxed command could type into the user's shell. Floods of output stay out of main too.
 */
export class HostProcess {
  readonly #requests: Duplex
  #answer: ((failure: string | null) => void) | undefined
  #isGone = false

  static async launch(
    processes: Processes,
    shell: ShellLaunch,
    listener: HostListener,
  ): Promise<HostProcess> {
    const environment = {
      ...keepVariables(shell.environment, (name) => name !== 'NODE_OPTIONS'),
      ELECTRON_RUN_AS_NODE: '1',
    }
    // One channel each way: on Windows a pipe that is being read holds up a write to it.
    const launch = { file: process.execPath, args: [hostProgram], cwd: shell.cwd, environment, channels: 2 }
    return new HostProcess(await processes.start(launch), listener)
  }

  private constructor(
    private readonly tree: ProcessTree,
    { onOutput, onExit }: HostListener,
  ) {
    const [requests, reports] = tree.channels
    if (!requests || !reports) throw new Error('The terminal has no channels.')
    this.#requests = requests

    const errorOutputs = tree.outputs.map((output) => keepLatestText(output, MAX_ERROR_CHARACTERS))
    onMessage<HostReport>(reports, (report) => {
      if (report.type === 'output') onOutput(report.view, report.data)
      else if (report.type === 'exited') onExit(report.code)
      else this.#answer?.(report.type === 'failed' ? report.reason : null)
    })
    void tree.exited.then(({ code, signal }) => {
      this.#isGone = true
      const errors = errorOutputs.map((read) => read()).join('')
      this.#answer?.(errors.trim() || `Its process ended with ${signal ?? code}`)
      onExit(null)
    })
  }

  get isGone(): boolean {
    return this.#isGone
  }

  ports(): Promise<number[]> {
    return this.tree.ports()
  }

  /** Whether anything runs besides the host and what it started itself: the shell, and on Windows its console. */
  async isBusy(): Promise<boolean> {
    const running = await this.tree.list()
    const host = running.find(({ parent }) => parent === process.pid)
    return running.some((entry) => entry !== host && entry.parent !== host?.pid)
  }

  async startShell(shell: ShellLaunch): Promise<void> {
    const failure = await new Promise<string | null>((resolve) => {
      this.#answer = resolve
      if (this.#isGone) resolve('Its process has ended')
      sendMessage(this.#requests, { type: 'start', shell })
    })
    if (failure !== null) throw new CommandError('terminal-failed', failure)
  }

  send(request: ViewRequest): void {
    sendMessage(this.#requests, request)
  }

  /** The shell ignores TERM, but gets SIGHUP when the host exits, and so saves its history. */
  async end(): Promise<void> {
    await this.tree.end()
    for (const stream of [...this.tree.channels, ...this.tree.outputs]) stream.destroy()
  }
}
