import { fileURLToPath } from 'node:url'
import { z } from 'zod'
import { CommandError } from '#contract/errors'
import { pageAddress } from '../../browser/addresses'
import { describeAt } from '../../browser/in-page'
import type { Browsers, SessionRef } from '../../browser/page'
import { elementSchema, runInPage } from '../../browser/scripts'
import type { Projects } from '../../projects/projects'
import { logged } from '../../system/log'
import type { ServiceCaller } from '../client-services'
import { ClientPage, PageRules } from './client-page'

const MAX_PICTURE_SIDE = 2000
const metricsSchema = z.object({ cssVisualViewport: z.object({ scale: z.number() }) })

type PageElement = z.infer<typeof elementSchema>

/** The pages in one client's browser, and what the user does with them in the Preview panel. */
export class ClientBrowser implements Browsers {
  readonly #pages = new Map<string, ClientPage>()

  constructor(
    private readonly client: ServiceCaller,
    private readonly projects: Projects,
  ) {}

  /** Finds nothing for a page whose project has closed, although the client may still be closing that page. */
  findPage({ sessionId }: SessionRef): ClientPage | undefined {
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

  /** The point and the element's box are in pixels of the viewport, into which a phone may have shrunk the page. */
  async findElement(session: SessionRef, x: number, y: number): Promise<PageElement | null> {
    const page = await this.openPage(session)
    const { scale } = metricsSchema.parse(await page.send('Page.getLayoutMetrics')).cssVisualViewport
    const element = await runInPage(page, describeAt, elementSchema.nullable(), x / scale, y / scale)
    if (!element) return null
    const { box } = element
    return {
      ...element,
      box: { x: box.x * scale, y: box.y * scale, width: box.width * scale, height: box.height * scale },
    }
  }

  captureElement(session: SessionRef, { area }: PageElement): Promise<Buffer> {
    const side = (length: number): number => Math.max(1, Math.min(length, MAX_PICTURE_SIDE))
    return this.track(session).capture({ ...area, width: side(area.width), height: side(area.height) })
  }
}
