import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { type ImagePart, type Part, textPart } from '#contract/messages'
import { type Box, type BROWSER_ACTIONS, MAX_VIEWPORT_SIDE, viewportSchema } from '#contract/preview'
import { storeImage } from '../system/images/images'
import type { Workspace } from '../workspace/workspace'
import { enter, pose, reveal, scrollPage, settled, shows, readValue } from './in-page'
import { click, press, sendInput } from './input'
import type { BrowserPage } from './page'
import { elementFor, elementSchema, runInPage } from './scripts'
import { accessibilityTree } from './tree'

const LOAD_MS = 30_000
const WAIT_MS = { usual: 10_000, most: 30_000 }
const POLL_MS = 50
/** Time for a click to start a navigation or a request. */
const REACTION_MS = 100
const MAX_PAGE_HEIGHT = 8000

type ActionInput = Partial<
  Record<'target' | 'text' | 'key', string> &
    Record<'y' | 'width' | 'height' | 'ms' | 'scale', number> & { full_page: boolean }
>
type ActionContext = { workspace: Workspace; signal: AbortSignal }
type ActionOutput = { content: Part[] }
type Action = (
  page: BrowserPage,
  input: ActionInput,
  context: ActionContext,
) => Promise<string | ActionOutput>

function required<Value>(value: Value | undefined, name: string): Value {
  if (value === undefined) throw new Error(`This action needs ${name}.`)
  return value
}

const revealedSchema = elementSchema.extend({
  point: z.tuple([z.number(), z.number()]).nullable(),
  cover: z.string().nullable(),
})
const enteredSchema = z.union([z.enum(['ready', 'set']), z.object({ refusal: z.string() })])
const extentSchema = z.object({ top: z.number(), width: z.number(), height: z.number(), beyond: z.number() })

async function until(
  check: () => Promise<boolean> | boolean,
  limitMs: number,
  signal: AbortSignal,
): Promise<boolean> {
  for (const end = Date.now() + limitMs; !(await check()); await sleep(POLL_MS, undefined, { signal }))
    if (Date.now() > end) return false
  return true
}

/** Waits for any navigation that an action started, and describes the resulting page. */
export async function waitForArrival(page: BrowserPage, signal: AbortSignal): Promise<string> {
  await sleep(REACTION_MS, undefined, { signal })
  const isLoaded = await until(() => !page.state.isLoading, LOAD_MS, signal)
  const { url, title, failure } = page.state
  if (failure === 'CLOSED') return `The page at ${url} has closed itself. Navigate to open one again.`
  if (failure === 'ERR_BLOCKED_BY_CLIENT') throw new Error(`${url} may not be opened.`)
  if (failure)
    throw new Error(`${url} did not load: ${failure}. If it is a dev server, check its output and port.`)
  return `The page is ${isLoaded ? 'at' : 'still loading'} ${url}: ${JSON.stringify(title)}`
}

/** Input that closes the page gets no answer. */
function unlessClosed(page: BrowserPage): (error: unknown) => Promise<void> {
  return async (error) => {
    await sleep(REACTION_MS)
    if (page.state.failure !== 'CLOSED') throw error
  }
}

async function revealed(page: BrowserPage, target: string): Promise<z.infer<typeof revealedSchema>> {
  const element = await runInPage(page, reveal, revealedSchema, await elementFor(page, target))
  if (element.box.width * element.box.height === 0) throw new Error(`${element.selector} is not visible.`)
  return element
}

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
  await revealed(page, target)
  const { area } = await runInPage(page, pose, elementSchema, await elementFor(page, target))
  return { bytes: await page.capture(area), area }
}

export const ACTIONS: Record<Exclude<(typeof BROWSER_ACTIONS)[number], 'navigate' | 'compare'>, Action> = {
  tree: async (page) => `${page.state.url}\n${await accessibilityTree(page)}`,

  async click(page, { target }, { signal }) {
    const { selector, point, cover } = await revealed(page, required(target, 'target'))
    if (!point)
      throw new Error(
        `${selector} is ${cover ? `covered by ${cover}` : 'out of view'}, so it was not clicked.`,
      )
    await click(page, ...point).catch(unlessClosed(page))
    return `Clicked ${selector}. ${await waitForArrival(page, signal)}`
  },

  async type(page, { target, text, key }, { signal }) {
    required(text ?? key, 'text or key')
    const field = target ? await elementFor(page, target) : null
    const state =
      field || text !== undefined ? await runInPage(page, enter, enteredSchema, field, text ?? null) : 'ready'
    if (typeof state === 'object')
      throw new Error(`Nothing was typed: ${target || 'what has the focus'} ${state.refusal}.`)
    const isTyped = text !== undefined && state === 'ready'
    if (isTyped) await (text ? sendInput(page, { type: 'text', text }) : press(page, 'Delete'))
    // A field may cut, filter or reformat what it gets, or lead to another page.
    const value =
      isTyped && field
        ? await runInPage(page, readValue, z.string().nullable(), field).catch(() => null)
        : null
    if (key) await press(page, key).catch(unlessClosed(page))
    const outcome =
      value === null || value === text ? 'Done.' : `The field now contains ${JSON.stringify(value)}.`
    return `${outcome} ${await waitForArrival(page, signal)}`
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
    // An error during a navigation only means that the element is not there yet.
    const isThere = (): Promise<boolean> =>
      elementFor(page, target ?? 'body')
        .then((element) => runInPage(page, shows, z.boolean(), text, element))
        .catch(() => false)
    if (!(await until(isThere, limitMs, signal)))
      throw new Error(`It did not appear in ${limitMs} ms. Read the tree to see what is there.`)
    return 'It is there.'
  },

  async screenshot(page, { target, full_page }, { workspace }) {
    await runInPage(page, settled, z.unknown())
    const { bytes, area } = await (full_page && !target ? captureWholePage(page) : takePicture(page, target))
    const image: ImagePart = await storeImage(bytes, workspace.blobs, 'The screenshot')
    const { width, height } = area
    return {
      content: [textPart(`${page.state.url}, ${Math.round(width)}×${Math.round(height)} CSS pixels`), image],
    }
  },

  async console(page) {
    page.takeNewProblems()
    return page.problems.join('\n') || 'There are no errors or failed requests since the page loaded.'
  },
}
