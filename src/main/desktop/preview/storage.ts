import { isIP } from 'node:net'
import { type DownloadItem, type Session, session, type WebContents, type WebPreferences } from 'electron'
import { logged } from '../../system/log'
import { classifyAddress, parseHost } from '../../system/network/addresses'
import { enforceCorsOnFiles } from './file-cors'

export interface WebRequest {
  url: string
  resourceType: Electron.OnBeforeRequestListenerDetails['resourceType']
  webContentsId?: number
  referrer?: string
}

export interface GuardOptions {
  sessionId: string
  mayRequest(request: WebRequest): Promise<boolean>
  /** Whether the user, and not the agent, has just clicked or typed in the page. */
  isUsersAction(): boolean
  onDownload(item: DownloadItem, contents: WebContents | null): void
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
  const permits = (permission: string): boolean =>
    permission === 'clipboard-sanitized-write' && options.isUsersAction()
  storage.setPermissionRequestHandler((_contents, permission, allow) => allow(permits(permission)))
  storage.setPermissionCheckHandler((_contents, permission) => permits(permission))
  storage.setSpellCheckerLanguages([])
  storage.setSpellCheckerEnabled(false)
  storage
    .removeAllListeners('will-download')
    .on('will-download', (_event, item, contents) => options.onDownload(item, contents))

  // Pop-ups, downloads, workers and service workers all load through the storage.
  const isAllowed = async (request: WebRequest): Promise<boolean> =>
    (await options.mayRequest(request)) && !(await isLinkLocal(new URL(request.url), storage))
  storage.webRequest.onBeforeRequest((request, answer) => {
    void isAllowed(request)
      .catch(logged("check a preview's request"))
      .then((mayLoad) => answer({ cancel: !mayLoad }))
  })
  enforceCorsOnFiles(storage, (problem) => options.onProblem(problem))
  storage.webRequest.onCompleted(({ method, url, statusCode }) => {
    if (statusCode >= 400 && !url.endsWith('/favicon.ico'))
      options.onProblem(`${method} ${url}: HTTP ${statusCode}`)
  })
  storage.webRequest.onErrorOccurred(({ method, url, error }) => {
    if (!/ABORTED|CACHE_MISS/.test(error)) options.onProblem(`${method} ${url}: ${error}`)
  })
  return storage
}

export const PAGE_PREFERENCES: WebPreferences = {
  sandbox: true,
  contextIsolation: true,
  nodeIntegration: false,
  webviewTag: false,
  spellcheck: false,
  backgroundThrottling: false,
  focusOnNavigation: false,
}
