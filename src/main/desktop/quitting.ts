import { app, dialog, powerMonitor } from 'electron'
import type { RunningWork } from '#contract/program-commands'
import type { MainWindow } from './window'
import type { Words } from './words'

const KINDS = ['turns', 'jobs', 'terminals', 'setups', 'merges'] as const

export interface QuittingOptions {
  window: MainWindow
  words(): Words
  /** One for each engine. */
  runningWork(): Promise<RunningWork[]>
  /** Settles when every turn is logged and every child process has ended. */
  close(): Promise<unknown>
}

/** A user who quits over running work is asked first. A signal or a shutdown has nobody to ask. */
export class Quitting {
  readonly #decided = new AbortController()
  #isAsking = false

  constructor(private readonly options: QuittingOptions) {}

  /** The app must be ready, and have no window yet. */
  watch(): void {
    const isMac = process.platform === 'darwin'
    const askFirst = (event: Electron.Event): void => {
      if (this.#decided.signal.aborted) return
      event.preventDefault()
      void this.request()
    }
    for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => this.#quit())
    if (isMac) powerMonitor.on('shutdown', () => this.#quit())
    // On macOS this is the Dock's Quit. Elsewhere the user's ways out are the menu and the window's button.
    app.on('before-quit', isMac ? askFirst : () => this.#decided.abort())
    app.on('browser-window-created', (_event, window) => {
      window.on('session-end', () => this.#quit())
      window.on('close', (event) => {
        if (!isMac && window === this.options.window.current) askFirst(event)
      })
    })

    let closing: Promise<unknown> | undefined
    app.on('will-quit', (event) => {
      event.preventDefault()
      closing ??= this.options.close().finally(() => app.exit(0))
    })
  }

  async request(): Promise<void> {
    if (this.#isAsking) return
    this.#isAsking = true
    try {
      if (await this.#mayQuit()) this.#quit()
    } finally {
      this.#isAsking = false
    }
  }

  #quit(): void {
    this.#decided.abort()
    // Electron ignores a quit from within the close that was just prevented.
    setImmediate(() => app.quit())
  }

  async #mayQuit(): Promise<boolean> {
    const { window } = this.options
    const work = await this.options.runningWork()
    const count = (kind: keyof RunningWork): number => work.reduce((sum, one) => sum + one[kind], 0)
    const running = KINDS.filter((kind) => count(kind) > 0)
    if (running.length === 0 || this.#decided.signal.aborted) return true

    window.show()
    if (!window.current) return true
    const words = this.options.words()
    const { response } = await dialog.showMessageBox(window.current, {
      type: 'warning',
      title: 'Coppice',
      message: words.quitQuestion,
      detail: [...running.map((kind) => words[kind](count(kind))), '', words.quitEffect].join('\n'),
      buttons: [words.stopAndQuit, words.cancel],
      defaultId: 1,
      cancelId: 1,
      noLink: true,
      signal: this.#decided.signal,
    })
    return response === 0
  }
}
