import { isIP } from 'node:net'
import { type Session, session, type WebContents, WebContentsView } from 'electron'
import type { PageRequest } from '#contract/preview'
import { logged } from '../../system/log'
import { classifyAddress, parseHost } from '../../system/network/addresses'
import { waitFor } from '../../system/waiting'

const ANSWER_MS = 2000

export interface GuardOptions {
  sessionId: string
  mayRequest(url: string, kind: PageRequest['kind']): Promise<boolean>
  onProblem(problem: string): void
}

async function isLinkLocal(url: URL, storage: Session): Promise<boolean> {
  const host = parseHost(url)
  if (!host || host === 'localhost') return false
  // Chromium connects with what it has just looked up. A name that is not found fails the request anyway.
  const found = isIP(host)
    ? [{ address: host }]
    : (await storage.resolveHost(host).catch(() => null))?.endpoints
  return found?.some(({ address }) => classifyAddress(address) === 'link-local') === true
}

/** A storage of the session's own, in memory. It knows nothing of the app's scheme, and grants no device. */
export function createGuardedStorage(options: GuardOptions): Session {
  const storage = session.fromPartition(`preview-${options.sessionId}`)
  storage.setPermissionRequestHandler((_contents, _permission, allow) => allow(false))
  storage.setPermissionCheckHandler(() => false)
  storage.setSpellCheckerLanguages([])
  storage.setSpellCheckerEnabled(false)
  storage.removeAllListeners('will-download').on('will-download', (event) => event.preventDefault())

  const isAllowed = async (url: string, kind: PageRequest['kind']): Promise<boolean> =>
    (await options.mayRequest(url, kind)) && !(await isLinkLocal(new URL(url), storage))
  storage.webRequest.onBeforeRequest(({ url, resourceType }, answer) => {
    const kind = resourceType === 'mainFrame' ? 'page' : resourceType === 'subFrame' ? 'frame' : 'part'
    void isAllowed(url, kind)
      .catch(logged("check a preview's request"))
      .then((mayLoad) => answer({ cancel: !mayLoad }))
  })
  storage.webRequest.onCompleted(({ method, url, statusCode }) => {
    if (statusCode >= 400 && !url.endsWith('/favicon.ico'))
      options.onProblem(`${method} ${url}: HTTP ${statusCode}`)
  })
  storage.webRequest.onErrorOccurred(({ method, url, error }) => {
    if (!/ABORTED|CACHE_MISS/.test(error)) options.onProblem(`${method} ${url}: ${error}`)
  })
  return storage
}

/** Drawn off screen, because Chromium cannot capture a view that was never shown. */
export function createView(session: Session): WebContentsView {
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

/** False once the page has closed itself or crashed, or while its script is in a loop. */
export async function responds(contents: WebContents): Promise<boolean> {
  if (contents.isDestroyed() || contents.isCrashed()) return false
  // The debugger would not do: it holds its commands back during a navigation.
  const ask = async (): Promise<unknown> => contents.mainFrame.executeJavaScript('0')
  return (await waitFor(ask(), ANSWER_MS)) === 'done' && !contents.isDestroyed()
}

export function closeView(contents: WebContents): void {
  if (contents.isDestroyed()) return
  // Detaching fails the commands that the page has not answered.
  contents.debugger.detach()
  contents.close()
}
