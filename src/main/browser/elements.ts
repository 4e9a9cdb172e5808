import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import type { Box } from '#contract/preview'
import { REACTION_MS } from './action-support'
import { findOwnerNode } from './frames'
import { locateFrame, pose, readLabel, reveal } from './in-page'
import type { BrowserPage } from './page'
import { elementFor, elementSchema, type Handle, resolveNode, runInPage } from './scripts'

export type Point = [x: number, y: number]

const revealedSchema = elementSchema.extend({
  point: z.tuple([z.number(), z.number()]).nullable(),
  cover: z.string().nullable(),
})
/** Positions are those of the main frame. `point` is where a click reaches the element. */
type Revealed = z.infer<typeof revealedSchema> & {
  /** The same point in the outermost frame of the element's own process. */
  ownPoint: Point | null
}

/** A point in the main frame, or in the frame that has this DevTools session. */
export interface Aim {
  point: Point
  session?: string
}

const frameLocationSchema = z.object({
  x: z.number(),
  y: z.number(),
  scale: z.number(),
  scrollX: z.number(),
  scrollY: z.number(),
  isReached: z.boolean(),
  cover: z.string().nullable(),
})
const namesSchema = z.object({
  nodes: z.array(z.object({ name: z.object({ value: z.string().optional() }).optional() })),
})

/** Scrolls an element into view, through all the frames that it is in. */
export async function revealElement(page: BrowserPage, element: Handle): Promise<Revealed> {
  let found = await runInPage(page, reveal, revealedSchema, element)
  if (found.box.width * found.box.height === 0) throw new Error(`${found.selector} is not visible.`)
  let ownPoint = found.point
  let isOwnProcess = true
  for (let { frame } = element; frame.parent; frame = frame.parent) {
    const owner = await resolveNode(page, frame.parent, await findOwnerNode(page, frame))
    // A frame in another process scrolls its parent a moment later.
    if (frame.session !== frame.parent.session) await sleep(REACTION_MS)
    const { point, box } = found
    const at = await runInPage(page, locateFrame, frameLocationSchema, owner, point)
    const convert = (x: number, y: number): Point => [at.x + x * at.scale, at.y + y * at.scale]
    const [x, y] = convert(box.x, box.y)
    const size = { width: box.width * at.scale, height: box.height * at.scale }
    found = {
      ...found,
      point: point && at.isReached ? convert(...point) : null,
      cover: found.cover ?? at.cover,
      box: { x, y, ...size },
      area: { x: x + at.scrollX, y: y + at.scrollY, ...size },
    }
    isOwnProcess &&= frame.parent.session === frame.session
    if (isOwnProcess) ownPoint = found.point
  }
  return { ...found, ownPoint }
}

/**
 * Where the pointer reaches an element. `aim` goes straight to the element's process, since Chromium finds a frame by
 * what was painted last, and misses on a zoomed page. `verb` completes the error: "so it was not clicked".
 */
export async function aimAt(
  page: BrowserPage,
  element: Handle,
  verb: string,
): Promise<{ selector: string; point: Point; aim: Aim }> {
  const { selector, point, ownPoint, cover } = await revealElement(page, element)
  if (!point || !ownPoint)
    throw new Error(`${selector} is ${cover ? `covered by ${cover}` : 'out of view'}, so it was not ${verb}.`)
  return { selector, point, aim: { point: ownPoint, session: element.frame.session } }
}

/** Positions an element for a screenshot, and gives its place in the main document. */
export async function poseElement(page: BrowserPage, target: string): Promise<Box> {
  const element = await elementFor(page, target)
  const { area } = await revealElement(page, element)
  return element.frame.parent ? area : (await runInPage(page, pose, elementSchema, element)).area
}

/** What the user would call an element: its accessible name, or else its text. */
export async function readName(page: BrowserPage, element: Handle): Promise<string> {
  const params = { objectId: element.objectId, fetchRelatives: false }
  const [node] = namesSchema.parse(
    await page.send('Accessibility.getPartialAXTree', params, element.frame.session),
  ).nodes
  return node?.name?.value?.trim() || runInPage(page, readLabel, z.string(), element)
}
