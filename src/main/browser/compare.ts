import { z } from 'zod'
import { type Box, boxSchema, MAX_VIEWPORT_SIDE, type Viewport } from '#contract/preview'
import { listTextLines } from './compare-in-page'
import type { ChangedView, Compared, CompareRequest, VersionsRequest } from './compare-pictures'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from './compare-thread?nodeWorker'
import type { ImageHeader } from '../system/images/images'
import { runInThread } from '../system/process/worker-job'
import { poseElement } from './elements'
import { elementsUnder, scrollPage, settled } from './in-page'
import type { BrowserPage } from './page'
import { elementSchema, runInPage } from './scripts'

const LIMIT_MS = 60_000
/** A design that is taller shows a whole page, and not one screen. */
const TALLEST_SCREEN = 1400
const USUAL_SCREEN = 900
const CLOSE_PERCENT = 1
/** Another scale has to do clearly better than the likeliest. */
const CLEARLY_BETTER = 0.8

const linesSchema = z.array(boxSchema.extend({ size: z.number() }))

interface Design extends ImageHeader {
  bytes: Buffer
}

interface Attempt extends Compared {
  viewport: Viewport
  area: Box
  result: Buffer
}

interface CompareOptions {
  /** The design shows only this element. */
  target?: string
  scale?: number
  signal: AbortSignal
}

/** The scales at which a screenshot of this width may have been taken, the likeliest first. */
function likelyScales(width: number): number[] {
  const isPhone = (scale: number): boolean => width / scale >= 320 && width / scale <= 440
  if (width > 2000) return width <= MAX_VIEWPORT_SIDE ? [2, 1] : [2]
  if (isPhone(2)) return [2, 1]
  return [1, ...(isPhone(3) ? [3] : []), ...(width >= 640 ? [2] : [])]
}

async function attemptAt(
  page: BrowserPage,
  design: Design,
  scale: number,
  { target, signal }: CompareOptions,
): Promise<Attempt> {
  const [width, height] = [Math.round(design.width / scale), Math.round(design.height / scale)]
  if (!target && (Math.min(width, height) < 50 || width > MAX_VIEWPORT_SIDE))
    throw new Error(
      `No screen is ${width}×${height}. Give another scale, or the element that the design shows as target.`,
    )
  const viewport = target
    ? { ...page.state.viewport, scale }
    : { width, height: height > TALLEST_SCREEN ? USUAL_SCREEN : height, scale }
  await page.resize(viewport)
  await runInPage(page, scrollPage, z.unknown(), 0, 0)
  await runInPage(page, settled, z.unknown())
  const area = target ? await poseElement(page, target) : { x: 0, y: 0, width, height }
  const lines = await runInPage(page, listTextLines, linesSchema)
  const result = await page.capture(area)
  const request: CompareRequest = {
    design: design.bytes,
    orientation: design.orientation,
    result,
    scale,
    isLossy: design.mediaType === 'image/jpeg' || design.mediaType === 'image/webp',
    lines: lines.map((line) => ({
      x: (line.x - area.x) * scale,
      y: (line.y - area.y) * scale,
      width: line.width * scale,
      height: line.height * scale,
      size: line.size * scale,
    })),
  }
  const compared = await runInThread<Compared>(startThread, request, { limitMs: LIMIT_MS, signal })
  return { ...compared, viewport, area, result }
}

/** Leaves the page at the design's size. */
export async function compare(page: BrowserPage, design: Design, options: CompareOptions): Promise<Attempt> {
  const shown = options.target && (await poseElement(page, options.target))
  const fitting = shown
    ? [Math.min(3, Math.max(1, Math.round(design.width / shown.width)))]
    : likelyScales(design.width)
  const [first = 1, ...others] = options.scale ? [options.scale] : fitting
  let best = await attemptAt(page, design, first, options)
  for (const scale of others) {
    if (best.percent < CLOSE_PERCENT || design.height / scale < 50) break
    const attempt = await attemptAt(page, design, scale, options)
    if (attempt.percent < best.percent * CLEARLY_BETTER) best = attempt
  }
  await page.resize(best.viewport)
  await runInPage(page, settled, z.unknown())
  return best
}

/** The part of a page that differs between two PNGs of it, or `null`. */
export async function compareVersions(
  before: Buffer,
  after: Buffer,
  { scale, height }: Viewport,
): Promise<ChangedView | null> {
  if (before.equals(after)) return null
  const request: VersionsRequest = { before, after, scale, viewHeight: height * scale }
  return runInThread(startThread, request, { limitMs: LIMIT_MS })
}

function placed({ x, y, width, height }: Box): string {
  return `${Math.round(width)}×${Math.round(height)} at ${Math.round(x)},${Math.round(y)}`
}

/** Describes each region as text, for a model without vision. Positions are CSS pixels of the document. */
export async function describeRegions(
  page: BrowserPage,
  { regions, area, viewport: { scale } }: Attempt,
): Promise<string[]> {
  const inDocument = regions.map((region) => ({
    ...region,
    area: {
      x: area.x + region.area.x / scale,
      y: area.y + region.area.y / scale,
      width: region.area.width / scale,
      height: region.area.height / scale,
    },
    points: region.points.map(([x, y]) => [area.x + (x + 0.5) / scale, area.y + (y + 0.5) / scale]),
  }))
  const elements = await runInPage(page, elementsUnder, z.array(z.array(elementSchema)), inDocument)
  return inDocument.flatMap(({ area: region, colours: [wanted, found] }, index) => [
    `${index + 1}. ${placed(region)}: mostly ${wanted} in the design and ${found} on the page`,
    ...(elements[index] ?? []).map(
      (element) => `   ${element.selector} (${placed(element.area)})${element.text && ` "${element.text}"`}`,
    ),
  ])
}
