import { realpath } from 'node:fs/promises'
import { isIP } from 'node:net'
import { fileURLToPath } from 'node:url'
import { type Session, session } from 'electron'
import { parseHost, classifyAddress } from '../../system/network/addresses'
import type { RequestKind } from './steering'

export interface GuardOptions {
  sessionId: string
  /** Of a real path. */
  mayOpen(file: string): Promise<boolean>
  /** For all that is not a file. */
  mayRequest(url: URL, kind: RequestKind): Promise<boolean>
  onFailure(line: string): void
}

async function isLinkLocal(url: URL, storage: Session): Promise<boolean> {
  const host = parseHost(url)
  if (!host || host === 'localhost') return false
  // Chromium connects with what it has just looked up.
  const found = isIP(host)
    ? [{ address: host }]
    : (await storage.resolveHost(host).catch(() => null))?.endpoints
  return found?.some(({ address }) => classifyAddress(address) === 'link-local') === true
}

/** A storage of the session's own, in memory. It knows nothing of the app's scheme, and grants no device. */
export function guardedStorage(options: GuardOptions): Session {
  const storage = session.fromPartition(`preview-${options.sessionId}`)
  storage.setPermissionRequestHandler((_contents, _permission, allow) => allow(false))
  storage.setPermissionCheckHandler(() => false)
  storage.setSpellCheckerLanguages([])
  storage.setSpellCheckerEnabled(false)
  storage.removeAllListeners('will-download').on('will-download', (event) => event.preventDefault())

  const isAllowed = async (url: URL, kind: RequestKind): Promise<boolean> => {
    if (url.protocol === 'file:') {
      const file = fileURLToPath(url)
      return options.mayOpen(await realpath(file).catch(() => file))
    }
    return (await options.mayRequest(url, kind)) && !(await isLinkLocal(url, storage))
  }
  storage.webRequest.onBeforeRequest(({ url, resourceType }, answer) => {
    const kind = resourceType === 'mainFrame' ? 'page' : resourceType === 'subFrame' ? 'frame' : 'part'
    const allowed = isAllowed(new URL(url), kind)
    void allowed.catch(() => false).then((is) => answer({ cancel: !is }))
  })
  storage.webRequest.onCompleted(({ method, url, statusCode }) => {
    if (statusCode >= 400 && !url.endsWith('/favicon.ico'))
      options.onFailure(`${method} ${url}: HTTP ${statusCode}`)
  })
  storage.webRequest.onErrorOccurred(({ method, url, error }) => {
    if (!/ABORTED|CACHE_MISS/.test(error)) options.onFailure(`${method} ${url}: ${error}`)
  })
  return storage
}
