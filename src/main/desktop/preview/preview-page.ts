import type { Session, WebContents, WebContentsView } from 'electron'
import { z } from 'zod'
import { BLANK_PAGE, type Box, type PageState, type Viewport } from '#contract/preview'
import type { BrowserPage, Gate } from '../../browser/page'
import { guardedStorage } from './guard'
import { type RequestKind, Steering } from './steering'
import { closeView, makeView, responds } from './view'

const MAX_PROBLEMS = 100
const MAX_PROBLEM_CHARACTERS = 500
const ABORTED = -3
const FRAME_RATE = { shown: 30, hidden: 10 }

export interface PreviewPageOptions {
  sessionId: string
  viewport: Viewport
  mayOpen(file: string): Promise<boolean>
  objectionTo(url: URL, heedsDenials: boolean): Promise<string | null>
  onState(state: PageState): void
  onFrame(frame: string): void
  onCursor(cursor: string): void
}

const pictureSchema = z.object({ data: z.string() })
const frameSchema = pictureSchema.extend({ sessionId: z.number() })

/** The panel shows a page's frames, so menus and dialogs can lie over it too. */
export class PreviewPage implements BrowserPage {
  problems: string[] = []
  loadedAt = 0
  readonly #options: PreviewPageOptions
  readonly #storage: Session
  readonly #steering = new Steering()
  #view: WebContentsView
  #contents: WebContents
  #viewport: Viewport
  #url: string = BLANK_PAGE
  /** The latest navigation that waits to learn whether the view still responds. */
  #starting: Promise<void> | null = null
  #newProblems: string[] = []
  #failure: { url: string; cause: string } | null = null
  #isShown = false
  #isClosed = false

  static async open(options: PreviewPageOptions): Promise<PreviewPage> {
    const page = new PreviewPage(options)
    await page.#prepare()
    return page
  }

  private constructor(options: PreviewPageOptions) {
    this.#options = options
    this.#viewport = options.viewport
    this.#storage = guardedStorage({
      ...options,
      mayRequest: (url, kind) => this.#mayRequest(url, kind),
      onFailure: (line) => this.#note(line),
    })
    this.#view = makeView(this.#storage)
    this.#contents = this.#view.webContents
  }

  get state(): PageState {
    const contents = this.#contents.isDestroyed() ? null : this.#contents
    const history = contents?.navigationHistory
    return {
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

  takeNewProblems(): string[] {
    return this.#newProblems.splice(0)
  }

  takeRefused(): { url: string; isDocument: boolean }[] {
    return this.#steering.takeRefused()
  }

  /** `null` hands the page back to the user. */
  steer(gate: Gate | null): void {
    this.#steering.steer(gate)
  }

  touch(): void {
    this.#steering.touch()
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
    if (url && this.#steering.passes(url, 'page')) this.#start(url, () => history.goToIndex(index))
  }

  async resize(viewport: Viewport): Promise<void> {
    const { width, height, scale } = (this.#viewport = viewport)
    this.#options.onState(this.state)
    if (this.#contents.isDestroyed()) return
    this.#view.setBounds({ x: 0, y: 0, width, height })
    await this.send('Emulation.setDeviceMetricsOverride', {
      width,
      height,
      deviceScaleFactor: scale,
      mobile: false,
    })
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

  /** It does not wait, since a page that hangs never answers. */
  setShown(isShown: boolean): void {
    this.#isShown = isShown
    if (this.#contents.isDestroyed() || this.#contents.isCrashed()) return
    this.#contents.setFrameRate(FRAME_RATE[isShown ? 'shown' : 'hidden'])
    this.send('Page.stopScreencast').catch(() => undefined)
    if (isShown) this.send('Page.startScreencast', { format: 'jpeg', quality: 90 }).catch(() => undefined)
  }

  close(): void {
    this.#isClosed = true
    closeView(this.#contents)
  }

  #loadNow(url: string): void {
    // How it ends comes as events.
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
        this.#view = makeView(this.#storage)
        this.#contents = this.#view.webContents
        closeView(old)
        await this.#prepare()
      }
      this.#steering.asked = url
      if (contents === this.#contents) navigate()
      else this.#loadNow(url)
    }
    const starting: Promise<void> = (this.#starting ?? Promise.resolve())
      .then(work)
      .catch(() => void (this.#failure = { url, cause: 'CRASHED' }))
      .then(() => {
        if (this.#starting === starting) this.#starting = null
        if (!this.#isClosed) this.#options.onState(this.state)
      })
    this.#starting = starting
    this.#options.onState(this.state)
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

  async #mayRequest(url: URL, kind: RequestKind): Promise<boolean> {
    if (kind === 'part' && !this.#steering.passes(url.href, kind)) return false
    if (!/^(http|ws)s?:$/.test(url.protocol)) return true
    const objection = await this.#options.objectionTo(url, this.#steering.heedsDenials(url, kind, this.#url))
    if (objection) this.#note(`Blocked, since ${objection}: ${url.href}`)
    return objection === null
  }

  #guardNavigation(): void {
    const steering = this.#steering
    const check = (event: { url: string; isMainFrame: boolean; preventDefault(): void }): void => {
      if (!steering.passes(event.url, event.isMainFrame ? 'page' : 'frame')) event.preventDefault()
    }
    this.#contents
      .on('will-frame-navigate', check)
      .on('will-redirect', check)
      .on('will-navigate', () => (steering.asked = null))
      .setWindowOpenHandler(({ url }) => {
        steering.asked = null
        if (/^https?:/.test(url) && steering.passes(url, 'page')) this.#loadNow(url)
        return { action: 'deny' }
      })
  }

  #follow(): void {
    const contents = this.#contents
    const isCurrent = (): boolean => contents === this.#contents && !this.#isClosed
    const changed = (): void => {
      if (isCurrent()) this.#options.onState(this.state)
    }
    const fail = (url: string, cause: string): void => {
      if (isCurrent()) this.#failure = { url, cause }
      changed()
    }
    let startedAt = 0
    contents.on('did-start-loading', changed).on('did-stop-loading', changed)
    contents.on('did-start-navigation', ({ isMainFrame }) => isMainFrame && (startedAt = Date.now()))
    contents.on('did-navigate-in-page', (_event, url, isMainFrame) => {
      if (isMainFrame) this.#url = url
      changed()
    })
    contents.on('did-navigate', (_event, url) => {
      this.#url = url
      this.loadedAt = startedAt
      this.#steering.asked = this.#failure = null
      this.problems = []
      changed()
    })
    contents.on(
      'did-fail-load',
      (_event, code, cause, url, isMainFrame) => isMainFrame && code !== ABORTED && fail(url, cause),
    )
    contents.on('render-process-gone', () => fail(this.state.url, 'CRASHED'))
    contents.on('destroyed', () => fail(this.#url, 'CLOSED'))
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
