import { realpath } from 'node:fs/promises'
import { fileURLToPath } from 'node:url'
import { Menu } from 'electron'
import { z } from 'zod'
import type { Handlers } from '#contract/commands'
import type { PageInput, previewCommands as declared } from '#contract/preview'
import { CommandError } from '#contract/errors'
import type { Engine } from '../../engine/engine'
import { storeImage } from '../../system/images/images'
import { Locks } from '../../system/fs/locks'
import { pageAddress } from '../../browser/addresses'
import { describeAt, listAt } from '../../browser/in-page'
import { sendInput } from '../../browser/input'
import type { BrowserPage, SessionRef } from '../../browser/page'
import { elementSchema, runInPage } from '../../browser/scripts'
import type { Previews } from './previews'
import { mayPreview } from './rules'

const MAX_PICTURE_SIDE = 2000
const optionsSchema = z
  .array(z.object({ label: z.string(), selected: z.boolean(), disabled: z.boolean() }))
  .nullable()

/** A drop-down list is a window of its own, which frames do not show. A native menu stands in for it. */
async function openedList(page: BrowserPage, input: PageInput): Promise<boolean> {
  if (input.type !== 'mousePressed') return false
  const at = (index: number | null): Promise<z.infer<typeof optionsSchema>> =>
    runInPage(page, listAt, optionsSchema, input.x, input.y, index).catch(() => null)
  const items = (await at(null))?.map(({ label, selected, disabled }, index) => ({
    type: 'checkbox' as const,
    label,
    checked: selected,
    enabled: !disabled,
    click: () => void at(index),
  }))
  if (items) Menu.buildFromTemplate(items).popup()
  return items !== undefined
}

export function previewCommands(previews: Previews, engine: Engine): Handlers<keyof typeof declared> {
  const inputs = new Locks()
  const elementAt = (
    page: BrowserPage,
    x: number,
    y: number,
  ): Promise<z.infer<typeof elementSchema> | null> =>
    runInPage(page, describeAt, elementSchema.nullable(), x, y)
  /** What the user opens or reloads is theirs. */
  async function usersPage(at: SessionRef): Promise<BrowserPage> {
    const page = await previews.pageOf(at)
    page.steer(null)
    return page
  }
  async function touchedPage(at: SessionRef): Promise<BrowserPage> {
    const page = await previews.pageOf(at)
    page.touch()
    return page
  }

  return {
    'preview.show': (at) => previews.show(at),
    'preview.hide': ({ sessionId }) => previews.hide(sessionId),
    async 'preview.servers'({ root }) {
      return (await engine.projects.sessionsOf(root).project.servers.ports()).map(
        (port) => `http://localhost:${port}`,
      )
    },
    async 'preview.open'({ address, ...at }) {
      let url: URL
      let file: string | null
      try {
        url = pageAddress(address, at.root)
        file = url.protocol === 'file:' ? fileURLToPath(url) : null
      } catch {
        throw new CommandError('not-previewable', address)
      }
      if (file && !(await mayPreview(engine, at, await realpath(file).catch(() => file))))
        throw new CommandError('not-previewable', file)
      ;(await usersPage(at)).load(url.href)
    },
    'preview.go': async ({ to, ...at }) => (await (to === 'reload' ? usersPage : touchedPage)(at)).go(to),
    'preview.resize': async ({ viewport, ...at }) => (await previews.pageOf(at)).resize(viewport),
    'preview.input': ({ input, ...at }) =>
      inputs.hold([at.sessionId], async () => {
        const page = await (input.type === 'mousePressed' || input.type === 'keyDown'
          ? touchedPage(at)
          : previews.pageOf(at))
        // A page that has closed or been replaced takes none.
        if (!(await openedList(page, input))) await sendInput(page, input).catch(() => undefined)
      }),
    'preview.elementAt': async ({ x, y, ...at }) => elementAt(await previews.pageOf(at), x, y),
    async 'preview.pick'({ x, y, ...at }) {
      const page = await previews.pageOf(at)
      const element = await elementAt(page, x, y)
      if (!element) return null
      const { selector, markup, area } = element
      const side = (length: number): number => Math.max(1, Math.min(length, MAX_PICTURE_SIDE))
      const picture = await page.capture({ ...area, width: side(area.width), height: side(area.height) })
      return {
        url: page.state.url,
        selector,
        markup,
        image: await storeImage(picture, engine.blobs, selector),
      }
    },
  }
}
