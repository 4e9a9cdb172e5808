import type { AppEvent } from '#contract/events'
import { BLANK_PAGE, DEVICES, type PageState } from '#contract/preview'
import type { Browsers, SessionRef } from '../../browser/page'
import { PreviewPage } from './preview-page'

/** Each page is a process. Past this many, hidden ones that have been unused for a while are closed. */
const MAX_PAGES = 4
const UNUSED_MS = 5 * 60_000

export interface PreviewsOptions {
  mayOpen(session: SessionRef, file: string): Promise<boolean>
  objectionTo(session: SessionRef, url: URL, heedsDenials: boolean): Promise<string | null>
  emit(event: AppEvent): void
}

interface Slot {
  root: string
  usedAt: number
  page?: Promise<PreviewPage>
  /** It outlasts the page. */
  state: PageState
}

const BLANK: PageState = {
  url: BLANK_PAGE,
  title: '',
  isLoading: false,
  canGoBack: false,
  canGoForward: false,
  viewport: DEVICES.desktop,
  failure: null,
}

/** Every session's page. At most one is on screen. */
export class Previews implements Browsers {
  readonly #options: PreviewsOptions
  readonly #slots = new Map<string, Slot>()
  #shown: string | null = null

  constructor(options: PreviewsOptions) {
    this.#options = options
  }

  pageOf(session: SessionRef): Promise<PreviewPage> {
    const { root, sessionId } = session
    const slot = this.#slots.get(sessionId) ?? { root, usedAt: 0, state: BLANK }
    this.#slots.set(sessionId, slot)
    slot.usedAt = Date.now()
    slot.page ??= this.#open(session, slot)
    this.#closeUnused()
    return slot.page
  }

  /** An empty panel costs no process. */
  async show(session: SessionRef): Promise<PageState> {
    this.hide()
    this.#shown = session.sessionId
    const slot = this.#slots.get(session.sessionId)
    if (!slot) return BLANK
    const closedAt = slot.page ? null : slot.state.url
    const page = await this.pageOf(session)
    page.setShown(this.#shown === session.sessionId)
    if (closedAt) page.load(closedAt)
    return page.state
  }

  hide(sessionId = this.#shown): void {
    if (sessionId === null || sessionId !== this.#shown) return
    this.#shown = null
    this.#slots
      .get(sessionId)
      ?.page?.then((page) => page.setShown(false))
      .catch(() => undefined)
  }

  close(sessionId: string): void {
    this.#closePage(this.#slots.get(sessionId))
    this.#slots.delete(sessionId)
  }

  closeAllIn(root: string): void {
    for (const [sessionId, slot] of this.#slots) if (slot.root === root) this.close(sessionId)
  }

  async #open(session: SessionRef, slot: Slot): Promise<PreviewPage> {
    const { sessionId } = session
    const options = this.#options
    try {
      const page = await PreviewPage.open({
        sessionId,
        viewport: slot.state.viewport,
        mayOpen: (file) => options.mayOpen(session, file),
        objectionTo: (url, heedsDenials) => options.objectionTo(session, url, heedsDenials),
        onState: (state) => options.emit({ type: 'preview-state', sessionId, state: (slot.state = state) }),
        onFrame: (frame) => options.emit({ type: 'preview-frame', sessionId, frame }),
        onCursor: (cursor) => options.emit({ type: 'preview-cursor', sessionId, cursor }),
      })
      if (this.#shown === sessionId) page.setShown(true)
      return page
    } catch (error) {
      slot.page = undefined
      throw error
    }
  }

  #closePage(slot: Slot | undefined): void {
    slot?.page?.then((page) => page.close()).catch(() => undefined)
    if (slot) slot.page = undefined
  }

  #closeUnused(): void {
    const open = [...this.#slots]
      .filter(([, { page }]) => page !== undefined)
      .sort(([, one], [, other]) => other.usedAt - one.usedAt)
    for (const [sessionId, slot] of open.slice(MAX_PAGES))
      if (sessionId !== this.#shown && Date.now() - slot.usedAt > UNUSED_MS) this.#closePage(slot)
  }
}
