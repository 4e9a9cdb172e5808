import type { WebContentsView } from 'electron'
import type { Viewport } from '#contract/preview'
import { waitFor } from '../../system/waiting'
import { PageTab } from './page-tab'

const LOAD_MS = 15_000

/** Loads an address in a blank view without any cache, gives a PNG as base64, and closes the view. It is in `open` meanwhile. */
export async function capturePage(
  view: WebContentsView,
  url: string,
  viewport: Viewport,
  open: Set<PageTab>,
): Promise<string> {
  const ignore = (): void => undefined
  const tab: PageTab = new PageTab(0, view, null, {
    onChange: () => tab.dialogs.cancel(),
    onProblem: ignore,
    onChooser: ignore,
    onPicture: ignore,
  })
  const { contents, devTools, screen } = tab
  const load = async (): Promise<void> => {
    await devTools.send('Network.setCacheDisabled', { cacheDisabled: true })
    await devTools.send('Network.setBypassServiceWorker', { bypass: true })
    await screen.settle()
    await contents.loadURL(url)
    await contents.mainFrame.executeJavaScript('document.fonts.ready.then(() => 0)')
  }
  open.add(tab)
  try {
    contents.setWindowOpenHandler(() => ({ action: 'deny' }))
    screen.setAwake(true)
    screen.set({ viewport, zoom: 1, isForAgent: true })
    const loading = load()
    if ((await waitFor(loading, LOAD_MS)) !== 'done') throw new Error(`${url} took too long to load.`)
    await loading
    return await screen.capture()
  } finally {
    open.delete(tab)
    tab.close()
  }
}
