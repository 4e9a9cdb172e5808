import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import type { BrowserAction } from '#contract/browser'
import { textPart } from '#contract/messages'
import { type Box, MAX_VIEWPORT_SIDE, viewportSchema } from '#contract/preview'
import { storeImage } from '../system/images/images'
import { type Action, required, until } from './action-support'
import { poseElement, readName, revealElement } from './elements'
import { requireLocalFramesInReach } from './frames'
import { find, scrollPage, settled, shows } from './in-page'
import { INPUT_ACTIONS } from './input-actions'
import type { BrowserPage } from './page'
import { network } from './requests'
import { elementFor, findInPage, runInPage, walkFrames } from './scripts'
import { closeTab, tabs } from './tabs'
import { accessibilityTree } from './tree'

const WAIT_MS = { usual: 10_000, most: 30_000 }
const MAX_PAGE_HEIGHT = 8000

const extentSchema = z.object({ top: z.number(), width: z.number(), height: z.number(), beyond: z.number() })

interface Picture {
  bytes: Buffer
  area: Pick<Box, 'width' | 'height'>
}

/** The screenshot is taken from the top, where sticky bars belong. The view is restored afterwards. */
async function captureWholePage(page: BrowserPage): Promise<Picture> {
  const { viewport } = page.state
  const { top, beyond } = await runInPage(page, scrollPage, extentSchema, null, 0)
  try {
    // A scrolling pane shows all of its content only in a taller view.
    if (beyond > 0)
      await page.resize({ ...viewport, height: Math.min(viewport.height + beyond, MAX_VIEWPORT_SIDE) })
    const extent = await runInPage(page, scrollPage, extentSchema, 0, 0)
    await runInPage(page, settled, z.unknown())
    const area = {
      x: 0,
      y: 0,
      width: Math.min(extent.width, MAX_VIEWPORT_SIDE),
      height: Math.min(extent.height - extent.beyond, MAX_PAGE_HEIGHT / viewport.scale),
    }
    return { bytes: await page.capture(area), area }
  } finally {
    if (beyond > 0) await page.resize(viewport)
    await runInPage(page, settled, z.unknown())
    await runInPage(page, scrollPage, z.unknown(), top, 0)
  }
}

async function takePicture(page: BrowserPage, target: string | undefined): Promise<Picture> {
  if (!target) return { bytes: await page.capture(), area: page.state.viewport }
  const area = await poseElement(page, target)
  return { bytes: await page.capture(area), area }
}

async function isShown(page: BrowserPage, text: string | null, target: string | null): Promise<boolean> {
  if (target) return runInPage(page, shows, z.boolean(), text, await elementFor(page, target))
  for await (const frame of walkFrames(page)) {
    const body = await findInPage(page, frame, find, 'body')
    if (body && (await runInPage(page, shows, z.boolean(), text, body))) return true
  }
  return false
}

export const ACTIONS: Record<Exclude<BrowserAction, 'navigate' | 'allow' | 'compare'>, Action> = {
  ...INPUT_ACTIONS,
  network,
  tabs,
  close_tab: closeTab,
  tree: async (page) => `${page.state.url}\n${await accessibilityTree(page)}`,

  async scroll(page, { target, y = page.state.viewport.height * 0.8 }, { begin }) {
    if (target) {
      const element = await elementFor(page, target)
      await revealElement(page, element)
      begin('', { did: 'scrollTo', name: await readName(page, element) })
    }
    const { top, height } = await runInPage(page, scrollPage, extentSchema, null, target ? 0 : y)
    return `The view starts at ${top} of ${height} pixels.`
  },

  async resize(page, { width, height = page.state.viewport.height, scale = 1, mobile }) {
    const viewport = viewportSchema.safeParse({ width, height, scale, mobile }).data
    if (!viewport) throw new Error(`Give width and height as whole numbers from 50 to ${MAX_VIEWPORT_SIDE}.`)
    await page.resize(viewport)
    return `The view is ${width}×${height}.`
  },

  async wait(page, { text = null, target = null, ms }, { signal, begin }) {
    const limitMs = Math.min(ms ?? WAIT_MS.usual, WAIT_MS.most)
    if (text === null && target === null)
      return sleep(required(ms && limitMs, 'text, target or ms'), `Waited ${limitMs} ms.`, { signal })
    // An error during a navigation only means that the element is not there yet.
    const isThere = (): Promise<boolean> => isShown(page, text, target).catch(() => false)
    if (!(await until(isThere, limitMs, signal)))
      throw new Error(`It did not appear in ${limitMs} ms. Read the tree to see what is there.`)
    begin('', { did: 'see', name: text ?? '' })
    return 'It is there.'
  },

  async screenshot(page, { target, full_page }, { workspace }) {
    await runInPage(page, settled, z.unknown())
    await requireLocalFramesInReach(page)
    const { bytes, area } = await (full_page && !target ? captureWholePage(page) : takePicture(page, target))
    const image = await storeImage(bytes, workspace.blobs, 'The screenshot')
    const { width, height } = area
    return [textPart(`${page.state.url}, ${Math.round(width)}×${Math.round(height)} CSS pixels`), image]
  },

  async console(page) {
    page.takeNewProblems()
    return page.problems.join('\n') || 'There are no errors or failed requests since the page loaded.'
  },
}
