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

  constructor(private readonly main: MainWindow) {}

  get window(): BrowserWindow | null {
    return this.main.current
  }

  /** The app's own zoom, by which the panel's pixels differ from the window's. */
  get zoom(): number {
    return this.window?.webContents.getZoomFactor() ?? 1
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
    if (view !== this.#shown) this.hide()
    if (this.#frame?.window !== window) {
      this.#frame = { clip: new View(), window }
      window.contentView.addChildView(this.#frame.clip)
    }
    const { clip } = this.#frame
    const scale = (length: number): number => Math.round(length * zoom)
    const bounds: Rectangle = {
      x: scale(area.x),
      y: scale(area.y),
      width: scale(area.width),
      height: scale(area.height),
    }
    if (!isVisible && view.webContents.isFocused()) window.webContents.focus()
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
      if (isAlive && contents.isFocused()) this.#frame.window.webContents.focus()
      this.#frame.clip.setVisible(false)
      this.#frame.clip.removeChildView(view)
    }
    if (isAlive) this.add(view)
  }
}
