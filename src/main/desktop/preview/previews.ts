import { Menu } from 'electron'
import type { ServiceHandlers, ServiceInput } from '#contract/client-services'
import type { AppEvent } from '#contract/events'
import { BLANK_STATE, type PageState } from '#contract/preview'
import { logged } from '../../system/log'
import type { Engines, Host } from '../engines'
import { PreviewPage } from './preview-page'

/** Each page is a process. Past this many, hidden ones that have been unused for a while are closed. */
const MAX_PAGES = 4
const UNUSED_MS = 5 * 60_000
/** A menu may report that it has closed before it reports the click. */
const CLICK_MS = 500

interface PageRef {
  host?: Host
  root: string
  sessionId: string
}

interface Slot extends PageRef {
  usedAt: number
  page?: Promise<PreviewPage>
  /** Kept after the page has been closed. */
  state: PageState
}

function chooseFromMenu({ options }: ServiceInput<'browser.choose'>): Promise<number | null> {
  return new Promise((resolve) => {
    const items = options.map(({ label, selected, disabled }, index) => ({
      type: 'checkbox' as const,
      label,
      checked: selected,
      enabled: !disabled,
      click: () => resolve(index),
    }))
    Menu.buildFromTemplate(items).popup({ callback: () => setTimeout(resolve, CLICK_MS, null) })
  })
}

function unsupported(): never {
  throw new Error('An off-screen page cannot do that.')
}

/** Every session's page. At most one is on screen. */
export class Previews {
  readonly #slots = new Map<string, Slot>()
  #shown: string | null = null

  constructor(
    private readonly engines: Engines,
    private readonly emit: (event: AppEvent) => void,
  ) {}

  /** The `browser` service for one host's engine. */
  createService(host: Host): ServiceHandlers<'browser'> {
    const open = ({ root, sessionId }: PageRef): Promise<PreviewPage> =>
      this.#ensureOpen({ host, root, sessionId })
    return {
      'browser.open': async (at) => (await open(at)).report,
      'browser.load': async (at) => (await open(at)).load(at.url),
      'browser.go': async (at) => (await open(at)).go(at.to),
      'browser.resize': async (at) => (await open(at)).resize(at.viewport),
      'browser.send': async (at) => (await open(at)).send(at.method, at.params),
      'browser.capture': async (at) => (await open(at)).capture(at.area),
      'browser.selectTab': unsupported,
      'browser.closeTab': unsupported,
      'browser.frames': () => [],
      'browser.answer': unsupported,
      'browser.upload': unsupported,
      'browser.readDownload': unsupported,
      'browser.requests': () => [],
      'browser.readRequest': unsupported,
      'browser.choose': chooseFromMenu,
      'browser.closeAll': ({ root }) => {
        for (const slot of this.#slots.values())
          if (slot.host === host && slot.root === root) this.close(slot.sessionId)
      },
    }
  }

  #ensureOpen(session: PageRef): Promise<PreviewPage> {
    const { sessionId } = session
    const slot = this.#slots.get(sessionId) ?? { ...session, usedAt: 0, state: BLANK_STATE }
    this.#slots.set(sessionId, slot)
    slot.usedAt = Date.now()
    slot.page ??= this.#open(slot)
    this.#closeUnused()
    return slot.page
  }

  /** An empty panel costs no process. */
  async show(session: PageRef): Promise<PageState> {
    this.hide()
    this.#shown = session.sessionId
    const slot = this.#slots.get(session.sessionId)
    if (!slot) return BLANK_STATE
    const closedAt = slot.page ? null : slot.state.url
    const page = await this.#ensureOpen(session)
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
      .catch(logged('hide a preview'))
  }

  close(sessionId: string): void {
    this.#closePage(this.#slots.get(sessionId))
    this.#slots.delete(sessionId)
  }

  async #open(slot: Slot): Promise<PreviewPage> {
    const { host, root, sessionId } = slot
    const engine = this.engines.on(host)
    const at = { root, sessionId }
    const failed = logged("report a preview's state")
    try {
      const page = await PreviewPage.open({
        sessionId,
        viewport: slot.state.viewport,
        checkRequest: (request) => engine.invoke('browser.checkRequest', { ...at, ...request }),
        onProblem: (problem) => void engine.invoke('browser.addProblem', { ...at, problem }).catch(failed),
        onChange: (report) => {
          this.emit({ type: 'preview-state', sessionId, state: (slot.state = report.state) })
          engine.invoke('browser.report', { ...at, ...report }).catch(failed)
        },
        onFrame: (frame) => this.emit({ type: 'preview-frame', sessionId, frame }),
        onCursor: (cursor) => this.emit({ type: 'preview-cursor', sessionId, cursor }),
      })
      if (this.#shown === sessionId) page.setShown(true)
      return page
    } catch (error) {
      slot.page = undefined
      throw error
    }
  }

  #closePage(slot: Slot | undefined): void {
    slot?.page?.then((page) => page.close()).catch(logged('close a preview'))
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
