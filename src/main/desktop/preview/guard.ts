import { setImmediate } from 'node:timers/promises'
import type { Session, WebFrameMain } from 'electron'
import { BLANK_PAGE, type BlockedOrigin, type PageRequest, type RequestVerdict } from '#contract/preview'
import { logged } from '../../system/log'
import type { PageTab } from './page-tab'
import type { WebRequest } from './storage'

const MAX_BLOCKED = 20
/** A script can ask for these again. Other parts come only with a reload. */
const CALLS = ['xhr', 'webSocket', 'ping']

export type CheckRequest = (request: PageRequest) => Promise<RequestVerdict>

export interface GuardParts {
  check: CheckRequest
  findTab(contentsId: number | undefined): PageTab | undefined
  onChange(): void
}

/** Asks the engine about each request of a browser, and keeps what was not allowed for the panel. */
export class Guard {
  readonly #blocked = new Map<string, BlockedOrigin & { request: WebRequest; tab?: PageTab }>()
  readonly #workerOrigins = new Set<string>()
  #checks: Promise<unknown> = Promise.resolve()

  constructor(private readonly parts: GuardParts) {}

  get blocked(): BlockedOrigin[] {
    return [...this.#blocked.values()].map(({ origin, canAllow }) => ({ origin, canAllow }))
  }

  /** Takes an origin off the list, and says how the page gets what it missed. */
  dismiss(origin: string): { load: string } | 'reload' | null {
    const request = this.#blocked.get(origin)?.request
    this.#blocked.delete(origin)
    this.parts.onChange()
    if (!request || CALLS.includes(request.resourceType)) return null
    return request.resourceType === 'mainFrame' ? { load: request.url } : 'reload'
  }

  async mayRequest(request: WebRequest): Promise<boolean> {
    const tab = this.parts.findTab(request.webContentsId)
    const verdict = await this.#check(request, tab)
    if (!tab || !request.resourceType.endsWith('Frame')) return verdict === 'allowed'
    const staysHere = verdict === 'refused' || (verdict === 'allowed' && !(await tab.mayLeave()))
    // A navigation that only failed would replace the page with an error page.
    if (staysHere && request.resourceType === 'mainFrame') this.#stop(tab)
    return verdict === 'allowed' && !staysHere
  }

  watchServiceWorkers({ serviceWorkers }: Session): void {
    serviceWorkers
      .removeAllListeners('registration-completed')
      .on('registration-completed', (_event, { scope }) => this.#workerOrigins.add(new URL(scope).origin))
  }

  watch(tab: PageTab): void {
    const check = (event: {
      url: string
      isSameDocument: boolean
      isMainFrame: boolean
      frame: WebFrameMain | null
    }): void => {
      const { url, isSameDocument, isMainFrame, frame } = event
      if (isSameDocument || !/^https?:/.test(url)) return
      if (!this.#workerOrigins.has(new URL(url).origin)) return
      const checking = this.#checkWorkerPage(tab, url, isMainFrame ? null : frame)
      this.#checks = Promise.all([this.#checks, checking.catch(logged("check a preview's navigation"))]).then(
        () => undefined,
      )
    }
    tab.contents.on('did-start-navigation', check).on('did-redirect-navigation', check)
    const forget = (): void => {
      for (const [origin, blocked] of this.#blocked)
        if ((blocked.tab ?? tab) === tab) this.#blocked.delete(origin)
      this.parts.onChange()
    }
    tab.contents.on('did-navigate', forget).on('destroyed', forget)
  }

  /** Resolves when no tab holds a document that still waits for its verdict. */
  settle(): Promise<unknown> {
    return this.#checks
  }

  /** A service worker answers a navigation with no request, so that is checked beside it, and stopped or undone. */
  async #checkWorkerPage(tab: PageTab, url: string, frame: WebFrameMain | null): Promise<void> {
    const { loadedAt } = tab
    const verdict = await this.#check({ url, resourceType: frame ? 'subFrame' : 'mainFrame' }, tab)
    // Chromium crashes if a navigation is stopped from within its own event.
    await setImmediate()
    if (verdict === 'allowed' || tab.isGone) return
    if (frame) {
      if (frame.url === url) await frame.executeJavaScript(`location.replace('${BLANK_PAGE}')`)
      else tab.contents.stop()
    } else if (tab.loadedAt === loadedAt) this.#stop(tab)
    else await tab.contents.loadURL(BLANK_PAGE)
  }

  async #check(request: WebRequest, tab: PageTab | undefined): Promise<RequestVerdict> {
    const { url, resourceType } = request
    const kind = resourceType === 'mainFrame' ? 'page' : resourceType === 'subFrame' ? 'frame' : 'part'
    // A new pop-up acts for its opener. A service worker has no tab.
    const asker = tab?.url === BLANK_PAGE ? (tab.opener ?? tab) : tab
    const from = asker?.url ?? (request.referrer || BLANK_PAGE)
    const verdict = await this.parts.check({ url, kind, asked: tab?.asked ?? null, from })
    const { protocol, origin } = new URL(url.replace(/^ws/, 'http'))
    const isListed = this.#blocked.has(origin) && kind !== 'page'
    if (
      verdict !== 'allowed' &&
      /^https?:$/.test(protocol) &&
      !isListed &&
      this.#blocked.size < MAX_BLOCKED
    ) {
      this.#blocked.set(origin, {
        origin,
        canAllow: verdict === 'refused',
        request: { url, resourceType },
        tab: asker,
      })
      this.parts.onChange()
    }
    return verdict
  }

  #stop(tab: PageTab): void {
    if (tab.isGone) return
    if (tab.opener && tab.loadedAt === 0) tab.close()
    else tab.contents.stop()
  }
}
