import { BaseWindow, type BrowserWindow, type Rectangle, View, type WebContentsView } from 'electron'
import type { Placement } from '#contract/preview'
import type { MainWindow } from '../window'

/**
 * Where the views are. One lies over the Preview panel. The others are in a window that is never shown, since a view
 * in no window draws nothing, and one that is only hidden would stop with the app's window.
 */
export class Stage {
  #backstage: BaseWindow | undefined
  /** Cuts off the part of a page that is scrolled out of the panel. */
  #frame: { clip: View; window: BrowserWindow } | undefined
  #shown: WebContentsView | null = null

  constructor(
    private readonly main: MainWindow,
    private readonly onWindowChange: () => void,
  ) {}

  get window(): BrowserWindow | null {
    return this.main.current
  }

  /** The app's own zoom, by which the panel's pixels differ from the window's. */
  get zoom(): number {
    return this.window?.webContents.getZoomFactor() ?? 1
  }

  /** Does nothing while the user is in another program, since the focus would raise the window. */
  focusApp(): void {
    if (this.window?.isFocused()) this.window.webContents.focus()
  }

  add(view: WebContentsView): void {
    this.#backstage ??= new BaseWindow({ show: false, focusable: false, skipTaskbar: true })
    if (!this.#backstage.isDestroyed()) this.#backstage.contentView.addChildView(view)
    view.webContents.setAudioMuted(true)
  }

  remove(view: WebContentsView): void {
    if (view === this.#shown) this.hide()
    if (this.#backstage?.isDestroyed() === false) this.#backstage.contentView.removeChildView(view)
  }

  show(view: WebContentsView, { area, left, top }: Placement, isVisible: boolean): void {
    const { window, zoom } = this
    if (!window) return
    if (this.#frame?.window !== window) {
      this.#frame = { clip: new View(), window }
      window.contentView.addChildView(this.#frame.clip)
      const { onWindowChange: update } = this
      window.on('minimize', update).on('restore', update).on('hide', update).on('show', update)
    }
    // A view in a window that is out of sight may never be drawn.
    if (!window.isVisible() || window.isMinimized()) return this.hide()
    if (view !== this.#shown) this.hide()
    const { clip } = this.#frame
    const scale = (length: number): number => Math.round(length * zoom)
    const bounds: Rectangle = {
      x: scale(area.x),
      y: scale(area.y),
      width: scale(area.width),
      height: scale(area.height),
    }
    if (!isVisible && view.webContents.isFocused()) this.focusApp()
    clip.setBounds(bounds)
    clip.setVisible(isVisible)
    if (view !== this.#shown) clip.addChildView(view)
    view.setBounds({ ...view.getBounds(), x: -scale(left), y: -scale(top) })
    view.webContents.setAudioMuted(false)
    this.#shown = view
  }

  hide(): void {
    const view = this.#shown
    if (!view) return
    this.#shown = null
    // A view whose page has closed has no contents.
    const contents = view.webContents as Electron.WebContents | undefined
    const isAlive = contents?.isDestroyed() === false
    if (this.#frame?.window.isDestroyed() === false) {
      if (isAlive && contents.isFocused()) this.focusApp()
      this.#frame.clip.setVisible(false)
      this.#frame.clip.removeChildView(view)
    }
    if (isAlive) this.add(view)
  }
}
