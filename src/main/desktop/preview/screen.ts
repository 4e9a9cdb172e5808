import type { WebContentsView } from 'electron'
import { z } from 'zod'
import type { Box, Viewport } from '#contract/preview'
import { waitFor } from '../../system/waiting'
import type { DevTools } from './devtools'

const CAPTURE_MS = 20_000
/** After the agent's last command, a page out of sight is drawn for this long. */
const DRAWING_MS = 5000
const CHROME = process.versions.chrome.split('.')[0] ?? ''

const MOBILE_AGENT = {
  userAgent: `Mozilla/5.0 (Linux; Android 10; K) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/${CHROME}.0.0.0 Mobile Safari/537.36`,
  platform: 'Linux armv81',
  userAgentMetadata: {
    brands: [{ brand: 'Chromium', version: CHROME }],
    platform: 'Android',
    platformVersion: '10',
    architecture: '',
    model: 'K',
    mobile: true,
  },
}

export interface Look {
  viewport: Viewport
  /** The size on screen, as a share of the viewport's. The page does not notice it. */
  zoom: number
  /** For the agent a scroll bar takes no room, as in a design, and the mouse is not turned into a finger. */
  isForAgent: boolean
}

/** The device that a tab emulates, and the pictures of it. */
export class Screen {
  #wanted: Look | undefined
  #applied: Look | undefined
  /** Chromium puts the earlier size back after a screenshot, so changes and screenshots take turns. */
  #turn: Promise<unknown> = Promise.resolve()
  #isStreaming = false
  #isAwake = false
  #drawing: NodeJS.Timeout | undefined

  constructor(
    private readonly view: WebContentsView,
    private readonly devTools: DevTools,
  ) {}

  /** Gives the zoom, once the page has the latest look. */
  async settle(): Promise<number> {
    for (let turn; turn !== this.#turn;) await (turn = this.#turn)
    return this.#applied?.zoom ?? 1
  }

  set(look: Look): void {
    if (JSON.stringify(look) === JSON.stringify(this.#wanted)) return
    this.#wanted = look
    this.#turn = this.#turn.then(() => (look === this.#wanted ? this.#apply(look) : undefined))
  }

  /** An awake page counts as visible, also out of sight. Any other rests like a browser's background tab. */
  setAwake(isAwake: boolean): void {
    if (isAwake === this.#isAwake) return
    this.#isAwake = isAwake
    this.view.webContents.setBackgroundThrottling(!isAwake)
    this.view.setVisible(isAwake)
    void this.devTools.trySend('Emulation.setFocusEmulationEnabled', { enabled: isAwake })
  }

  /** Starts or stops the pictures that stand in for a view that is covered. */
  stream(isStreaming: boolean): void {
    if (isStreaming === this.#isStreaming) return
    this.#isStreaming = isStreaming
    this.#restartStream()
  }

  /** A view out of sight is drawn only while something records it. Otherwise it animates at one frame a second. */
  keepDrawing(durationMs = DRAWING_MS): void {
    const wasDrawing = this.#drawing !== undefined
    clearTimeout(this.#drawing)
    this.#drawing = setTimeout(() => {
      this.#drawing = undefined
      this.#restartStream()
    }, durationMs).unref()
    if (!wasDrawing) this.#restartStream()
  }

  /** A PNG as base64. */
  capture(area?: Box): Promise<string> {
    const picture = this.#turn.then(() => this.#capture(area))
    this.#turn = picture.catch(() => undefined)
    return picture
  }

  #restartStream(): void {
    void this.devTools.trySend('Page.stopScreencast')
    if (this.#isStreaming) void this.devTools.trySend('Page.startScreencast', { format: 'jpeg', quality: 90 })
    else if (this.#drawing) void this.devTools.trySend('Page.startScreencast', { maxWidth: 2, maxHeight: 2 })
  }

  async #capture(area?: Box): Promise<string> {
    const { width = 0, height = 0 } = this.#applied?.viewport ?? {}
    this.keepDrawing(CAPTURE_MS)
    const picture = this.devTools.send('Page.captureScreenshot', {
      format: 'png',
      optimizeForSpeed: true,
      captureBeyondViewport:
        area !== undefined && (area.x + area.width > width || area.y + area.height > height),
      clip: area && { ...area, scale: 1 },
    })
    const outcome = await waitFor(picture, CAPTURE_MS)
    this.keepDrawing()
    if (outcome !== 'done') throw new Error('The page drew nothing. Its script may be in an endless loop.')
    return z.object({ data: z.string() }).parse(await picture).data
  }

  async #apply(look: Look): Promise<void> {
    const { viewport, zoom, isForAgent } = look
    const { width, height, scale, mobile = false } = viewport
    const before = this.#applied
    const send = (method: string, params: object): Promise<unknown> =>
      this.devTools.trySend(`Emulation.${method}`, params)
    const metrics = { width, height, deviceScaleFactor: scale, mobile, scale: zoom, dontSetVisibleSize: true }
    this.#applied = look
    this.view.setBounds({
      ...this.view.getBounds(),
      width: Math.round(width * zoom),
      height: Math.round(height * zoom),
    })
    if (mobile !== (before?.viewport.mobile ?? false)) {
      void send('setUserAgentOverride', mobile ? MOBILE_AGENT : { userAgent: '' })
      void send('setTouchEmulationEnabled', { enabled: mobile, maxTouchPoints: 5 })
    }
    void send('setEmitTouchEventsForMouse', { enabled: mobile && !isForAgent, configuration: 'mobile' })
    if (isForAgent !== (before?.isForAgent ?? false)) {
      void send('setScrollbarsHidden', { hidden: isForAgent })
      // Scroll bars come and go only with a change of size.
      await send('setDeviceMetricsOverride', { ...metrics, height: height + 1 })
    }
    await send('setDeviceMetricsOverride', metrics)
  }
}
