import type { Session, WebContents, WebContentsView } from 'electron'
import { z } from 'zod'
import {
  BLANK_PAGE,
  BLANK_STATE,
  type Box,
  type PageReport,
  type PageRequest,
  type PageState,
  type RequestVerdict,
  type Viewport,
} from '#contract/preview'
import { logError } from '../../system/log'
import { closeView, createGuardedStorage, createView, responds } from './view'

const PAGE_PROTOCOLS = /^(https?|file|about|blob|data):/
const ABORTED = -3
const FRAME_RATE = { shown: 30, hidden: 10 }

export interface PreviewPageOptions {
  sessionId: string
  viewport: Viewport
  checkRequest(request: PageRequest): Promise<RequestVerdict>
  onChange(report: PageReport): void
  onProblem(problem: string): void
  onFrame(frame: string): void
  onCursor(cursor: string): void
}

const pictureSchema = z.object({ data: z.string() })
const frameSchema = pictureSchema.extend({ sessionId: z.number() })

/** The panel shows a page's frames, so menus and dialogs can lie over it too. */
export class PreviewPage {
  readonly #storage: Session
  #view: WebContentsView
  #contents: WebContents
  #viewport: Viewport
  #url: string = BLANK_PAGE
  /** The latest navigation that waits to learn whether the view still responds. */
  #starting: Promise<void> | null = null
  #loadedAt = 0
  #asked: PageRequest['asked'] = null
  #failure: { url: string; cause: string } | null = null
  #isShown = false
  #isClosed = false

  static async open(options: PreviewPageOptions): Promise<PreviewPage> {
    const page = new PreviewPage(options)
    await page.#prepare()
    return page
  }

  private constructor(private readonly options: PreviewPageOptions) {
    this.#viewport = options.viewport
    this.#storage = createGuardedStorage({
      ...options,
      mayRequest: (url, kind) => this.#mayRequest(url, kind),
    })
    this.#view = createView(this.#storage)
    this.#contents = this.#view.webContents
  }

  get state(): PageState {
    const contents = this.#contents.isDestroyed() ? null : this.#contents
    const history = contents?.navigationHistory
    return {
      ...BLANK_STATE,
      url: this.#failure?.url ?? this.#url,
      title: contents?.getTitle() ?? '',
      isLoading: this.#starting !== null || contents?.isLoading() === true,
      // The first entry is the blank page.
      canGoBack: (history?.getActiveIndex() ?? 0) > 1,
      canGoForward: history?.canGoForward() ?? false,
      viewport: this.#viewport,
      failure: this.#failure?.cause ?? null,
    }
  }

  get report(): PageReport {
    return { state: this.state, loadedAt: this.#loadedAt }
  }

  async send(method: string, params?: object): Promise<unknown> {
    if (this.#contents.isDestroyed()) throw new Error('The page has closed itself. Load it again.')
    return this.#contents.debugger.sendCommand(method, params)
  }

  load(url: string): void {
    this.#start(url, () => this.#loadNow(url))
  }

  go(to: 'back' | 'forward' | 'reload'): void {
    const contents = this.#contents
    if (to === 'reload')
      return this.#failure
        ? this.load(this.#failure.url)
        : this.#start(this.#url, () => contents.reloadIgnoringCache())
    if (contents.isDestroyed()) return
    const { navigationHistory: history } = contents
    const index = history.getActiveIndex() + (to === 'back' ? -1 : 1)
    const url = index > 0 && index < history.length() ? history.getEntryAtIndex(index).url : null
    if (url) this.#start(url, () => history.goToIndex(index))
  }

  async resize(viewport: Viewport): Promise<void> {
    const { width, height, scale } = (this.#viewport = viewport)
    this.options.onChange(this.report)
    if (this.#contents.isDestroyed()) return
    this.#view.setBounds({ x: 0, y: 0, width, height })
    await this.send('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      deviceScaleFactor: scale,
      mobile: false,
    })
  }

  /** A PNG as base64. */
  async capture(area?: Box): Promise<string> {
    const { width, height } = this.#viewport
    const captureBeyondViewport =
      area !== undefined && (area.x + area.width > width || area.y + area.height > height)
    const params = {
      format: 'png',
      optimizeForSpeed: true,
      captureBeyondViewport,
      clip: area && { ...area, scale: 1 },
    }
    return pictureSchema.parse(await this.send('Page.captureScreenshot', params)).data
  }

  /** Does not wait, since a page that hangs never answers. */
  setShown(isShown: boolean): void {
    this.#isShown = isShown
    if (this.#contents.isDestroyed() || this.#contents.isCrashed()) return
    this.#contents.setFrameRate(FRAME_RATE[isShown ? 'shown' : 'hidden'])
    this.#sendUnlessGone('Page.stopScreencast')
    if (isShown) this.#sendUnlessGone('Page.startScreencast', { format: 'jpeg', quality: 90 })
  }

  close(): void {
    this.#isClosed = true
    closeView(this.#contents)
  }

  #loadNow(url: string): void {
    // The outcome, a failure included, comes as events.
    this.#contents.loadURL(url).catch(() => undefined)
  }

  /** A view that no longer responds would never leave its page, so a new one goes to `url`. */
  #start(url: string, navigate: () => void): void {
    const contents = this.#contents
    const work = async (): Promise<void> => {
      const isAlive = await responds(this.#contents)
      if (this.#isClosed || this.#starting !== starting) return
      if (!isAlive) {
        const old = this.#contents
        this.#view = createView(this.#storage)
        this.#contents = this.#view.webContents
        closeView(old)
        await this.#prepare()
      }
      this.#asked = url
      if (contents === this.#contents) navigate()
      else this.#loadNow(url)
    }
    const starting: Promise<void> = (this.#starting ?? Promise.resolve())
      .then(work)
      .catch((error: unknown) => {
        logError('start a navigation', error)
        this.#failure = { url, cause: 'CRASHED' }
      })
      .then(() => {
        if (this.#starting === starting) this.#starting = null
        if (!this.#isClosed) this.options.onChange(this.report)
      })
    this.#starting = starting
    this.options.onChange(this.report)
  }

  async #prepare(): Promise<void> {
    await this.#contents.loadURL(BLANK_PAGE)
    this.#contents.debugger.attach()
    this.#guardNavigation()
    this.#follow()
    await Promise.all([
      this.send('Page.enable'),
      this.send('Page.setInterceptFileChooserDialog', { enabled: true }),
      this.send('Emulation.setFocusEmulationEnabled', { enabled: true }),
      // A scroll bar would take room that the design does not give it.
      this.send('Emulation.setScrollbarsHidden', { hidden: true }),
      this.resize(this.#viewport),
    ])
    this.setShown(this.#isShown)
  }

  async #mayRequest(url: string, kind: PageRequest['kind']): Promise<boolean> {
    if (this.#isClosed) return false
    const verdict = await this.options.checkRequest({ url, kind, asked: this.#asked })
    // A navigation that only failed would replace the page with an error page.
    if (verdict === 'refused' && kind === 'page' && !this.#contents.isDestroyed()) this.#contents.stop()
    return verdict === 'allowed'
  }

  #guardNavigation(): void {
    const check = (event: { url: string; preventDefault(): void }): void => {
      if (!PAGE_PROTOCOLS.test(event.url)) event.preventDefault()
    }
    this.#contents
      .on('will-frame-navigate', check)
      .on('will-redirect', check)
      .on('will-navigate', () => (this.#asked = null))
      .setWindowOpenHandler(({ url }) => {
        this.#asked = null
        if (/^https?:/.test(url)) this.#loadNow(url)
        return { action: 'deny' }
      })
  }

  #follow(): void {
    const contents = this.#contents
    const isCurrent = (): boolean => contents === this.#contents && !this.#isClosed
    const changed = (): void => {
      if (isCurrent()) this.options.onChange(this.report)
    }
    const fail = (url: string, cause: string): void => {
      if (isCurrent()) this.#failure = { url, cause }
      changed()
    }
    let startedAt = 0
    contents
      .on('did-start-loading', changed)
      .on('did-stop-loading', changed)
      .on('page-title-updated', changed)
    contents.on('did-start-navigation', ({ isMainFrame }) => isMainFrame && (startedAt = Date.now()))
    contents.on('did-navigate-in-page', (_event, url, isMainFrame) => {
      if (isMainFrame) this.#url = url
      changed()
    })
    contents.on('did-navigate', (_event, url) => {
      this.#url = url
      this.#loadedAt = startedAt
      this.#asked = this.#failure = null
      changed()
    })
    contents.on(
      'did-fail-load',
      (_event, code, cause, url, isMainFrame) => isMainFrame && code !== ABORTED && fail(url, cause),
    )
    contents.on('render-process-gone', () => fail(this.state.url, 'CRASHED'))
    contents.on('destroyed', () => fail(this.#url, 'CLOSED'))
    contents.on('cursor-changed', (_event, cursor) => this.#isShown && this.options.onCursor(cursor))
    contents.on('console-message', ({ level, message, sourceId, lineNumber }) => {
      const isOwn = !sourceId.startsWith('node:electron') && !message.includes('Electron Security Warning')
      if (isOwn && (level === 'error' || level === 'warning'))
        this.options.onProblem(`${level}: ${message}${sourceId && ` (${sourceId}:${lineNumber})`}`)
    })
    contents.debugger.on('message', (_event, method, params) => {
      if (method !== 'Page.screencastFrame') return
      const { data, sessionId } = frameSchema.parse(params)
      if (this.#isShown) this.options.onFrame(data)
      this.#sendUnlessGone('Page.screencastFrameAck', { sessionId })
    })
  }

  /** For a command that only a page that has closed or been replaced refuses. */
  #sendUnlessGone(method: string, params?: object): void {
    this.send(method, params).catch(() => undefined)
  }
}
