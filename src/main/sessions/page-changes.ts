import { parseCall } from '#contract/calls'
import type { PageChange } from '#contract/comparison'
import type { Entry } from '#contract/entries'
import type { ToolCall } from '#contract/messages'
import type { Viewport } from '#contract/preview'
import { toolFacts } from '#contract/tools'
import { findLocalPort } from '../browser/addresses'
import type { BrowserPage } from '../browser/page'
import { storeImage } from '../system/images/images'
import { logged } from '../system/log'
import { waitFor } from '../system/waiting'
import type { SessionBase, SessionServices } from './dependencies'

/** A slower page is not worth holding up the turn for, and gets no pictures. */
const WAIT_MS = { before: 5000, after: 10_000 }
const MAX_SCALE = 2

interface PageChangesOptions extends SessionBase {
  services: Pick<SessionServices, 'browsers' | 'blobs'>
}

interface Before {
  page: BrowserPage
  url: string
  viewport: Viewport
  picture: Buffer
}

function mayChangeFiles(call: ToolCall): boolean {
  const { name } = parseCall(call)
  return toolFacts(name).family === 'Edit' || /^(Bash|Agent|Skill|Undo|mcp__.*)$/.test(name)
}

/** The message that began the work, and whether files have changed since. A turn that was steered goes on in the next. */
function readWork(path: readonly Entry[]): { id?: string; hasChanges: boolean } {
  const start = path.findLastIndex((entry, index) => {
    if (entry.type !== 'user') return false
    const end = path.findLast((other, at) => at < index && other.type === 'turn-end')
    return end?.type !== 'turn-end' || end.outcome !== 'steered'
  })
  const isChange = (entry: Entry): boolean =>
    entry.type === 'changes' ? !entry.memory && entry.files.length > 0 : entry.type === 'restore-end'
  return { id: path[start]?.id, hasChanges: path.slice(start).some(isChange) }
}

/**
 * Pictures of the session's page before and after a turn's changes. Both are of a hidden copy of the page, so the
 * page in the panel keeps what was typed in it, and that text is in neither picture.
 */
export class PageChanges {
  #work: string | undefined
  #before: Before | undefined

  constructor(private readonly options: PageChangesOptions) {}

  /** Takes the first picture, if these are the work's first calls that may change files. Never rejects. */
  async beforeCalls(calls: readonly ToolCall[], signal: AbortSignal): Promise<void> {
    const { role, recorder, services } = this.options
    const page =
      !role.parentCall && services.browsers?.findPage({ root: role.main.root, sessionId: role.main.id })
    if (!page || page.state.failure || !calls.some(mayChangeFiles)) return
    const { url, viewport: shown } = page.state
    const address = URL.parse(url)
    if (!address || (address.protocol !== 'file:' && findLocalPort(address) === null)) return
    const { id, hasChanges } = readWork(recorder.log.path)
    if (hasChanges || id === this.#work) return

    const viewport = { ...shown, scale: Math.min(shown.scale, MAX_SCALE) }
    const taking = page
      .captureFresh(url, viewport)
      .catch(logged('take a picture of the page before a change'))
    const picture = (await waitFor(taking, WAIT_MS.before, signal)) === 'done' && (await taking)
    this.#work = id
    this.#before = picture ? { page, url, viewport, picture } : undefined
  }

  /** Both pictures, if the work has changed files and they differ. Never rejects. */
  async afterWork(signal: AbortSignal): Promise<PageChange | undefined> {
    if (!this.#before || signal.aborted) return undefined
    const { id, hasChanges } = readWork(this.options.recorder.log.path)
    if (id !== this.#work || !hasChanges) return undefined
    const comparing = this.#compare(this.#before).catch(logged('compare the page before and after a turn'))
    return ((await waitFor(comparing, WAIT_MS.after, signal)) === 'done' && (await comparing)) || undefined
  }

  async #compare({ page, url, viewport, picture }: Before): Promise<PageChange | undefined> {
    const { compareVersions } = await import('../browser/compare')
    const views = await compareVersions(picture, await page.captureFresh(url, viewport), viewport)
    if (!views) return undefined
    const { blobs } = this.options.services
    const [before, after] = await Promise.all([
      storeImage(Buffer.from(views.before), blobs, 'The page before'),
      storeImage(Buffer.from(views.after), blobs, 'The page after'),
    ])
    return { url, before, after }
  }
}
