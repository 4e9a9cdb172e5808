import { type Session, type WebContents, WebContentsView } from 'electron'
import { waitFor } from '../../system/waiting'

const ANSWER_MS = 2000

/** Drawn off screen, because Chromium cannot capture a view that was never shown. */
export function makeView(session: Session): WebContentsView {
  const view = new WebContentsView({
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
  view.setBackgroundColor('#ffffff')
  view.webContents.setAudioMuted(true)
  view.webContents.setWebRTCIPHandlingPolicy('disable_non_proxied_udp')
  view.webContents.on('will-prevent-unload', (event) => event.preventDefault())
  return view
}

/** Not once it has closed itself or crashed, or while its script is in a loop. */
export async function responds(contents: WebContents): Promise<boolean> {
  if (contents.isDestroyed() || contents.isCrashed()) return false
  // The debugger would not do: it holds its commands back during a navigation.
  const ask = async (): Promise<unknown> => contents.mainFrame.executeJavaScript('0')
  return (await waitFor(ask(), ANSWER_MS)) === 'done' && !contents.isDestroyed()
}

export function closeView(contents: WebContents): void {
  if (contents.isDestroyed()) return
  // This fails the commands that it has not answered.
  contents.debugger.detach()
  contents.close()
}
