import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { type ImagePart, textPart } from '#contract/messages'
import { type Box, MAX_VIEWPORT_SIDE, viewportSchema } from '#contract/preview'
import { admitImage } from '../../system/images/admit'
import { enter, reveal, scrollPage, settled, shows } from '../../workspace/browser/in-page'
import { click, press, sendInput } from '../../workspace/browser/input'
import type { BrowserPage } from '../../workspace/browser/page'
import { elementFor, elementSchema, runInPage } from '../../workspace/browser/scripts'
import { accessibilityTree } from '../../workspace/browser/tree'
import type { ToolContext, ToolOutput } from '../tool'
import { type BrowserInput, required } from './input'

const LOAD_MS = 30_000
const WAIT_MS = { usual: 10_000, most: 30_000 }
const POLL_MS = 50
/** Time for a click to start a navigation or a request. */
const REACTION_MS = 100
const MAX_PAGE_HEIGHT = 8000

export type Action = (
  page: BrowserPage,
  input: BrowserInput,
  context: ToolContext,
) => Promise<string | ToolOutput>

const revealedSchema = elementSchema.extend({ cover: z.string().nullable() })
const extentSchema = z.object({ top: z.number(), width: z.number(), height: z.number() })

async function until(
  check: () => Promise<boolean> | boolean,
  limitMs: number,
  signal: AbortSignal,
): Promise<boolean> {
  for (const end = Date.now() + limitMs; !(await check()); await sleep(POLL_MS, undefined, { signal }))
    if (Date.now() > end) return false
  return true
}

/** Waits for what an action has set off, and says where the page is then. */
export async function arrival(page: BrowserPage, signal: AbortSignal): Promise<string> {
  await sleep(REACTION_MS, undefined, { signal })
  const isLoaded = await until(() => !page.state.isLoading, LOAD_MS, signal)
  const { url, title, failure } = page.state
  if (failure)
    throw new Error(`${url} did not load: ${failure}. If it is a dev server, check its output and port.`)
  return `The page is ${isLoaded ? 'at' : 'still loading'} ${url}: ${JSON.stringify(title)}`
}

async function revealed(page: BrowserPage, target: string): Promise<z.infer<typeof revealedSchema>> {
  const element = await runInPage(page, reveal, revealedSchema, await elementFor(page, target))
  if (element.box.width * element.box.height === 0) throw new Error(`${element.selector} is not visible.`)
  return element
}

async function wholePage(page: BrowserPage): Promise<Box> {
  const { width, height } = await runInPage(page, scrollPage, extentSchema, null, 0)
  return {
    x: 0,
    y: 0,
    width: Math.min(width, MAX_VIEWPORT_SIDE),
    height: Math.min(height, MAX_PAGE_HEIGHT / page.state.viewport.scale),
  }
}

export const ACTIONS: Record<Exclude<BrowserInput['action'], 'navigate' | 'compare'>, Action> = {
  tree: async (page) => `${page.state.url}\n${await accessibilityTree(page)}`,

  async click(page, { target }, { signal }) {
    const { selector, box, cover } = await revealed(page, required(target, 'target'))
    if (cover) throw new Error(`${selector} is covered by ${cover}, so it was not clicked.`)
    await click(page, box.x + box.width / 2, box.y + box.height / 2)
    return `Clicked ${selector}. ${await arrival(page, signal)}`
  },

  async type(page, { target, text, key }, { signal }) {
    required(text ?? key, 'text or key')
    const state =
      target &&
      (await runInPage(
        page,
        enter,
        z.union([z.string(), z.array(z.string())]),
        await elementFor(page, target),
        text ?? '',
      ))
    if (text !== undefined) {
      if (Array.isArray(state)) throw new Error(`It has no such option. There are: ${state.join(', ')}`)
      if (state === 'not-a-field') throw new Error(`${target} takes no text.`)
      if (state !== 'chosen') await (text ? sendInput(page, { type: 'text', text }) : press(page, 'Delete'))
    }
    if (key) await press(page, key)
    return `Done. ${await arrival(page, signal)}`
  },

  async scroll(page, { target, y = page.state.viewport.height * 0.8 }) {
    if (target) await revealed(page, target)
    const { top, height } = await runInPage(page, scrollPage, extentSchema, null, target ? 0 : y)
    return `The view starts at ${top} of ${height} pixels.`
  },

  async resize(page, { width, height = page.state.viewport.height, scale = 1 }) {
    const viewport = viewportSchema.safeParse({ width, height, scale }).data
    if (!viewport) throw new Error(`Give width and height as whole numbers from 50 to ${MAX_VIEWPORT_SIDE}.`)
    await page.resize(viewport)
    return `The view is ${width}×${height}.`
  },

  async wait(page, { text = null, target = null, ms }, { signal }) {
    const limitMs = Math.min(ms ?? WAIT_MS.usual, WAIT_MS.most)
    if (text === null && target === null)
      return sleep(required(ms && limitMs, 'text, target or ms'), `Waited ${limitMs} ms.`, { signal })
    // A navigation in between only means that it is not there yet.
    const isThere = (): Promise<boolean> =>
      runInPage(page, shows, z.boolean(), text, target).catch(() => false)
    if (!(await until(isThere, limitMs, signal)))
      throw new Error(`It did not appear in ${limitMs} ms. Read the tree to see what is there.`)
    return 'It is there.'
  },

  async screenshot(page, { target, full_page }, { workspace }) {
    await runInPage(page, settled, z.unknown())
    const area = target ? (await revealed(page, target)).area : full_page ? await wholePage(page) : undefined
    const image: ImagePart = await admitImage(await page.capture(area), workspace.blobs, 'The screenshot')
    const { width, height } = area ?? page.state.viewport
    return {
      content: [textPart(`${page.state.url}, ${Math.round(width)}×${Math.round(height)} CSS pixels`), image],
    }
  },

  async console(page) {
    page.takeNewProblems()
    return page.problems.join('\n') || 'There are no errors or failed requests since the page loaded.'
  },
}
