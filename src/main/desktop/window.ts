import { BrowserWindow, nativeTheme } from 'electron'
import { EVENT_CHANNEL } from '#contract/channels'
import type { AppEvent } from '#contract/events'
import { PAGE_URL } from './page'

/** A page that dies this soon after its last death would only die again. */
const CRASH_LOOP_MS = 2000

/** The app's one window. All state is in main, so it can be reloaded or opened again at any time. */
export class MainWindow {
  readonly #preload: string
  readonly #onPageGone: () => void
  #window: BrowserWindow | null = null

  constructor(preload: string, onPageGone: () => void) {
    this.#preload = preload
    this.#onPageGone = onPageGone
  }

  get current(): BrowserWindow | null {
    return this.#window
  }

  show(): void {
    if (!this.#window) return this.#create()
    if (this.#window.isMinimized()) this.#window.restore()
    this.#window.show()
  }

  send(event: AppEvent): void {
    const contents = this.#window?.isDestroyed() === false ? this.#window.webContents : null
    if (contents && !contents.isDestroyed() && !contents.isCrashed()) contents.send(EVENT_CHANNEL, event)
  }

  #create(): void {
    const window = new BrowserWindow({
      title: 'Coppice',
      width: 1440,
      height: 900,
      minWidth: 900,
      minHeight: 560,
      backgroundColor: nativeTheme.shouldUseDarkColors ? '#17191b' : '#ffffff',
      webPreferences: { preload: this.#preload, sandbox: true, contextIsolation: true, spellcheck: false },
    })
    this.#window = window
    // The menu is kept for its shortcuts. Auto-hiding it would let Alt+Enter's Alt take the focus.
    window.setMenuBarVisibility(false)
    window.on('closed', () => {
      this.#window = null
      this.#onPageGone()
    })

    const contents = window.webContents
    contents.setWindowOpenHandler(() => ({ action: 'deny' }))
    contents.on('will-frame-navigate', (event) => {
      if (event.url !== PAGE_URL) event.preventDefault()
    })
    contents.on('did-navigate', () => this.#onPageGone())

    let lastCrash = 0
    contents.on('render-process-gone', (_event, { reason }) => {
      if (reason === 'clean-exit') return
      this.#onPageGone()
      const wait = Date.now() - lastCrash < CRASH_LOOP_MS ? CRASH_LOOP_MS : 0
      lastCrash = Date.now() + wait
      setTimeout(() => !window.isDestroyed() && contents.reload(), wait)
    })
    // A load is aborted when the window closes first, which needs no handling.
    window.loadURL(PAGE_URL).catch(() => undefined)
  }
}
