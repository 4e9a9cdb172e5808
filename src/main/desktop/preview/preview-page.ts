import { type WebContents, WebContentsView } from 'electron'
import { z } from 'zod'
import { BLANK_PAGE, type Box, type PageState, type Viewport } from '#contract/preview'
import type { BrowserPage, Gate } from '../../workspace/browser/page'
import { guardedStorage } from './guard'

const MAX_PROBLEMS = 100
const MAX_PROBLEM_CHARACTERS = 500
const ABORTED = -3
const FRAME_RATE = { shown: 30, hidden: 10 }

export interface PreviewPageOptions {
  sessionId: string
  viewport: Viewport
  mayOpen(file: string): Promise<boolean>
  onState(state: PageState): void
  onFrame(frame: string): void
  onCursor(cursor: string): void
}

const pictureSchema = z.object({ data: z.string() })
const frameSchema = pictureSchema.extend({ sessionId: z.number() })

/**
 * A page that is drawn off screen, because Chromium cannot capture a view that was never shown. The panel
 * shows its frames, so menus and dialogs can lie over it too.
 */
export class PreviewPage implements BrowserPage {
  problems: string[] = []
  readonly #options: PreviewPageOptions
  readonly #view: WebContentsView
  readonly #contents: WebContents
  #viewport: Viewport
  #gate: Gate | null = null
  #refused: { url: string; isDocument: boolean }[] = []
  #newProblems: string[] = []
  #failure: { url: string; cause: string } | null = null
  #isShown = false

  static async open(options: PreviewPageOptions): Promise<PreviewPage> {
    const page = new PreviewPage(options)
    await page.#contents.loadURL(BLANK_PAGE)
    page.#contents.debugger.attach()
    await page.#prepare()
    return page
  }

  private constructor(options: PreviewPageOptions) {
    this.#options = options
    this.#viewport = options.viewport
    const session = guardedStorage({
      ...options,
      mayRequest: (url) => this.#passes(url.href, false),
      onFailure: (line) => this.#note(line),
    })
    this.#view = new WebContentsView({
      webPreferences: {
        session,
        offscreen: true,
        sandbox: true,
        contextIsolation: true,
        disableDialogs: true,
        spellcheck: false,
        backgroundThrottling: false,
      },
    })
    this.#view.setBackgroundColor('#ffffff')
    const contents = (this.#contents = this.#view.webContents)
    contents.setAudioMuted(true)
    contents.setFrameRate(FRAME_RATE.hidden)
    contents.setWebRTCIPHandlingPolicy('disable_non_proxied_udp')
    this.#guardNavigation()
    this.#follow()
  }

  get state(): PageState {
    const contents = this.#contents
    const { navigationHistory: history } = contents
    return {
      url: this.#failure?.url ?? (contents.getURL() || BLANK_PAGE),
      title: contents.getTitle(),
      isLoading: contents.isLoading(),
      // The first entry is the blank page.
      canGoBack: history.getActiveIndex() > 1,
      canGoForward: history.canGoForward(),
      viewport: this.#viewport,
      failure: this.#failure?.cause ?? null,
    }
  }

  takeNewProblems(): string[] {
    return this.#newProblems.splice(0)
  }

  takeRefused(): { url: string; isDocument: boolean }[] {
    return this.#refused.splice(0)
  }

  /** `null` hands the page back to the user. */
  steer(gate: Gate | null): void {
    this.#gate = gate
  }

  send(method: string, params?: object): Promise<unknown> {
    return this.#contents.debugger.sendCommand(method, params)
  }

  load(url: string): void {
    // How it ends comes as events.
    this.#contents.loadURL(url).catch(() => undefined)
  }

  go(to: 'back' | 'forward' | 'reload'): void {
    const { navigationHistory: history } = this.#contents
    if (to === 'reload')
      return this.#failure ? this.load(this.#failure.url) : this.#contents.reloadIgnoringCache()
    const index = history.getActiveIndex() + (to === 'back' ? -1 : 1)
    const url = index > 0 && index < history.length() ? history.getEntryAtIndex(index).url : null
    if (url && this.#passes(url, true)) history.goToIndex(index)
  }

  async resize(viewport: Viewport): Promise<void> {
    const { width, height, scale } = (this.#viewport = viewport)
    this.#view.setBounds({ x: 0, y: 0, width, height })
    await this.send('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      deviceScaleFactor: scale,
      mobile: false,
    })
    this.#options.onState(this.state)
  }

  async capture(area?: Box): Promise<Buffer> {
    const { width, height } = this.#viewport
    const captureBeyondViewport =
      area !== undefined && (area.x + area.width > width || area.y + area.height > height)
    const params = {
      format: 'png',
      optimizeForSpeed: true,
      captureBeyondViewport,
      clip: area && { ...area, scale: 1 },
    }
    return Buffer.from(pictureSchema.parse(await this.send('Page.captureScreenshot', params)).data, 'base64')
  }

  async setShown(isShown: boolean): Promise<void> {
    this.#isShown = isShown
    this.#contents.setFrameRate(FRAME_RATE[isShown ? 'shown' : 'hidden'])
    if (this.#contents.isCrashed()) return
    await this.send('Page.stopScreencast')
    if (isShown) await this.send('Page.startScreencast', { format: 'jpeg', quality: 90 })
  }

  close(): void {
    if (!this.#contents.isDestroyed()) this.#contents.close()
  }

  async #prepare(): Promise<void> {
    await Promise.all([
      this.send('Page.enable'),
      this.send('Page.setInterceptFileChooserDialog', { enabled: true }),
      this.send('Emulation.setFocusEmulationEnabled', { enabled: true }),
      // A scroll bar would take room that the design does not give it.
      this.send('Emulation.setScrollbarsHidden', { hidden: true }),
      this.resize(this.#viewport),
    ])
  }

  #passes(address: string, isDocument: boolean): boolean {
    const url = URL.parse(address)
    if (!url || (isDocument && !/^(https?|file|about|blob|data):$/.test(url.protocol))) return false
    if (this.#gate?.(url, isDocument) !== false) return true
    this.#refused = [...this.#refused, { url: address, isDocument }].slice(-MAX_PROBLEMS)
    return false
  }

  #guardNavigation(): void {
    const contents = this.#contents
    const check = (event: { url: string; preventDefault(): void }): void => {
      if (!this.#passes(event.url, true)) event.preventDefault()
    }
    contents.on('will-frame-navigate', check).on('will-redirect', check)
    contents.on('will-prevent-unload', (event) => event.preventDefault())
    contents.setWindowOpenHandler(({ url }) => {
      if (/^https?:/.test(url) && this.#passes(url, true)) this.load(url)
      return { action: 'deny' }
    })
  }

  #follow(): void {
    const contents = this.#contents
    const changed = (): void => this.#options.onState(this.state)
    const fail = (url: string, cause: string): void => {
      this.#failure = { url, cause }
      changed()
    }
    contents
      .on('did-start-loading', changed)
      .on('did-stop-loading', changed)
      .on('did-navigate-in-page', changed)
    contents.on('did-navigate', () => {
      if (this.#failure?.cause === 'CRASHED')
        this.#prepare()
          .then(() => this.setShown(this.#isShown))
          .catch(() => undefined)
      this.#failure = null
      this.problems = []
      changed()
    })
    contents.on(
      'did-fail-load',
      (_event, code, cause, url, isMainFrame) => isMainFrame && code !== ABORTED && fail(url, cause),
    )
    contents.on('render-process-gone', () => fail(this.state.url, 'CRASHED'))
    contents.on('cursor-changed', (_event, cursor) => this.#isShown && this.#options.onCursor(cursor))
    contents.on('console-message', ({ level, message, sourceId, lineNumber }) => {
      const isOwn = !sourceId.startsWith('node:electron') && !message.includes('Electron Security Warning')
      if (isOwn && (level === 'error' || level === 'warning'))
        this.#note(`${level}: ${message}${sourceId && ` (${sourceId}:${lineNumber})`}`)
    })
    contents.debugger.on('message', (_event, method, params) => {
      if (method !== 'Page.screencastFrame') return
      const { data, sessionId } = frameSchema.parse(params)
      if (this.#isShown) this.#options.onFrame(data)
      this.send('Page.screencastFrameAck', { sessionId }).catch(() => undefined)
    })
  }

  #note(problem: string): void {
    const line = problem.slice(0, MAX_PROBLEM_CHARACTERS)
    if (this.problems.includes(line)) return
    this.problems = [...this.problems, line].slice(-MAX_PROBLEMS)
    this.#newProblems = [...this.#newProblems, line].slice(-MAX_PROBLEMS)
  }
}
