import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import { CommandError } from '#contract/errors'
import { listOptionSchema, type PageInput } from '#contract/preview'
import { pageAddress } from '../../browser/addresses'
import { describeAt, listAt } from '../../browser/in-page'
import { sendInput } from '../../browser/input'
import type { Browsers, SessionRef } from '../../browser/page'
import { elementSchema, runInPage } from '../../browser/scripts'
import type { Projects } from '../../projects/projects'
import { Locks } from '../../system/fs/locks'
import { logged } from '../../system/log'
import type { ServiceCaller } from '../client-services'
import { ClientPage, PageRules } from './client-page'

const MAX_PICTURE_SIDE = 2000
const listSchema = z.array(listOptionSchema).nullable()

type PageElement = z.infer<typeof elementSchema>

/** The pages in one client's browser, and what the user does with them in the Preview panel. */
export class ClientBrowser implements Browsers {
  readonly #pages = new Map<string, ClientPage>()
  readonly #inputs = new Locks()

  constructor(
    private readonly client: ServiceCaller,
    private readonly projects: Projects,
  ) {}

  /** Finds nothing for a page whose project has closed, although the client may still be closing that page. */
  find({ sessionId }: SessionRef): ClientPage | undefined {
    return this.#pages.get(sessionId)
  }

  /** The engine's record of the page. Unlike `openPage`, it asks nothing of the client. */
  track({ root, sessionId }: SessionRef): ClientPage {
    const session = { root, sessionId }
    const page =
      this.#pages.get(sessionId) ??
      new ClientPage(session, this.client, new PageRules(this.projects, session))
    this.#pages.set(sessionId, page)
    return page
  }

  async openPage(session: SessionRef): Promise<ClientPage> {
    const page = this.track(session)
    page.update(await this.client.call('browser.open', page.session))
    return page
  }

  closeAllIn(root: string): void {
    const pages = [...this.#pages.values()].filter(({ session }) => session.root === root)
    for (const { session } of pages) this.#pages.delete(session.sessionId)
    if (pages.length > 0) this.client.call('browser.closeAll', { root }).catch(logged('close the previews'))
  }

  /** What the user opens is theirs, so the agent's gate is lifted. */
  async openAddress(session: SessionRef, address: string): Promise<void> {
    let url: URL
    let file: string | null
    try {
      url = pageAddress(address, session.root)
      file = url.protocol === 'file:' ? fileURLToPath(url) : null
    } catch {
      throw new CommandError('not-previewable', address)
    }
    if (file && !(await new PageRules(this.projects, session).mayOpen(url)))
      throw new CommandError('not-previewable', file)
    const page = await this.openPage(session)
    page.steer(null)
    page.load(url.href)
  }

  async go(session: SessionRef, to: 'back' | 'forward' | 'reload'): Promise<void> {
    const page = await this.openPage(session)
    if (to === 'reload') page.steer(null)
    else page.touch()
    page.go(to)
  }

  sendInput(session: SessionRef, input: PageInput): Promise<void> {
    return this.#inputs.hold([session.sessionId], async () => {
      const page = this.track(session)
      if (input.type === 'mousePressed' || input.type === 'keyDown') page.touch()
      if (input.type === 'mousePressed' && (await this.#showList(page, input))) return
      // A page that has closed or been replaced takes no input.
      await sendInput(page, input).catch(() => undefined)
    })
  }

  async findElement(session: SessionRef, x: number, y: number): Promise<PageElement | null> {
    return runInPage(await this.openPage(session), describeAt, elementSchema.nullable(), x, y)
  }

  captureElement(session: SessionRef, { area }: PageElement): Promise<Buffer> {
    const side = (length: number): number => Math.max(1, Math.min(length, MAX_PICTURE_SIDE))
    return this.track(session).capture({ ...area, width: side(area.width), height: side(area.height) })
  }

  /** A drop-down list is a window of its own, which the page's frames do not show. The client shows a menu instead. */
  async #showList(page: ClientPage, { x, y }: { x: number; y: number }): Promise<boolean> {
    const select = (index: number | null): Promise<z.infer<typeof listSchema>> =>
      runInPage(page, listAt, listSchema, x, y, index)
    // A page that is loading or has closed has no list.
    const options = await select(null).catch(() => null)
    if (!options) return false
    this.client
      .call('browser.choose', { options })
      .then((index) => (index === null ? null : select(index)))
      .catch(logged('choose from a drop-down list'))
    return true
  }
}
