// Marks the pixels in which a page really differs from its design. tests/comparisons measures the limits here.
import type { Box } from '#contract/preview'
import type { Pixels } from '../system/images/pixels'
import { fitLine, type LineFit, type TextLine } from './compare-text'

const SAME = 0
export const NOISE = 1
export const REAL = 2
/** While marking: a pixel that differs, and that no line of text has decided on. */
const OPEN = 3

export interface PictureFacts {
  lines: TextLine[]
  /** The picture's pixels for each CSS pixel. */
  scale: number
  /** The design is a JPEG or a WebP, whose colours spread at edges. */
  isLossy: boolean
}

/**
 * By how much of the design's text another program has drawn.
 * `level` and `background` are in a channel's 255 levels. Text is bolder or lighter where the amount of its ink is
 * beyond `weight`, and has another shade where both that amount and its contrast are beyond `shade`.
 */
const LIMITS = {
  exact: { level: 3, mismatch: 0.13, weight: 1.12, shade: 1.08, hue: 0.1, background: 6 },
  partly: { level: 3, mismatch: 0.25, weight: 1.12, shade: 1.08, hue: 0.1, background: 6 },
  redrawn: { level: 3, mismatch: 0.34, weight: 1.27, shade: 1.18, hue: 0.2, background: 8 },
  lossy: { level: 5, mismatch: 0.34, weight: 1.27, shade: 1.25, hue: 0.45, background: 24 },
}
type Limits = (typeof LIMITS)['exact']
/** The share of an edge's contrast that anti-aliasing can explain. */
const EDGE_SHARE = 0.3
/** Rounding each glyph's width changes a line's length by up to this share. */
const MAX_STRETCH = 0.06
/** A JPEG's blocks, and the share of a block's contrast that compression may move. */
const BLOCK = 16
const SPREAD = { brightness: 0.015, colour: 0.2 }
const BRIGHTNESS = 3

type Fitted = TextLine & { fit: LineFit }

function forEachIn({ width, height }: Pixels, box: Box, visit: (at: number) => void): void {
  const [left, right] = [Math.max(0, Math.floor(box.x)), Math.min(width, Math.ceil(box.x + box.width))]
  for (let y = Math.max(0, Math.floor(box.y)); y < Math.min(height, box.y + box.height); y++)
    for (let at = y * width + left; at < y * width + right; at++) visit(at)
}

/** Gives `mark` to each pixel that differs by more than `level` in a channel. */
export function markUnequal(
  { data: one }: Pixels,
  { data: other }: Pixels,
  level: number,
  mark: number,
): Uint8Array {
  const gap = (at: number): number => Math.abs((one[at] ?? 0) - (other[at] ?? 0))
  return new Uint8Array(one.length / 4).map((_, at) =>
    Math.max(gap(at * 4), gap(at * 4 + 1), gap(at * 4 + 2)) > level ? mark : SAME,
  )
}

function findMedian(values: number[]): number {
  return values.toSorted((one, other) => one - other)[values.length >> 1] ?? 1
}

/** `usualWeight` is how much heavier the design's program draws all text. */
function hasSameLook({ fit, width }: Fitted, limits: Limits, usualWeight: number, scale: number): boolean {
  const [weight, tone] = [Math.log(fit.weight / usualWeight), Math.log(fit.tone)]
  const hasOtherShade =
    weight * tone > 0 && Math.min(Math.abs(weight), Math.abs(tone)) > Math.log(limits.shade)
  return (
    fit.mismatch <= limits.mismatch &&
    fit.hue <= limits.hue &&
    fit.background <= limits.background &&
    Math.abs(weight) <= Math.log(limits.weight) &&
    !hasOtherShade &&
    Math.abs(fit.end - fit.start) <= 1.5 * scale + width * MAX_STRETCH
  )
}

/** For each row of pixels, how far things may have moved sideways because text there is longer or shorter. */
function measureSlack(lines: Fitted[], height: number): Float32Array {
  const slack = new Float32Array(height)
  for (const line of lines) {
    const [top, bottom] = [line.y - line.size, line.y + line.height + line.size]
    for (let y = Math.max(0, Math.floor(top)); y < Math.min(height, bottom); y++)
      slack[y] = (slack[y] ?? 0) + Math.abs(line.fit.end - line.fit.start)
  }
  return slack
}

/** Blurs by one pixel, which evens out where an edge falls between two pixels. Brightness takes the place of alpha. */
function soften({ data: source, width }: Pixels): Uint8Array {
  const pass = (data: Uint8Array, stride: number): Uint8Array => {
    const result = data.slice()
    for (let at = stride; at < data.length - stride; at++)
      result[at] = ((data[at - stride] ?? 0) + 2 * (data[at] ?? 0) + (data[at + stride] ?? 0) + 2) >> 2
    return result
  }
  const soft = pass(pass(source, 4), width * 4)
  for (let at = 0; at < soft.length; at += 4)
    soft[at + BRIGHTNESS] = 0.3 * (soft[at] ?? 0) + 0.59 * (soft[at + 1] ?? 0) + 0.11 * (soft[at + 2] ?? 0)
  return soft
}

/** Gives the strongest contrast in the blocks around a pixel. Compression spreads a share of it over them. */
function measureBlocks({ data, width, height }: Pixels): (x: number, y: number) => number {
  const columns = Math.ceil(width / BLOCK)
  const contrasts = new Uint8Array(columns * Math.ceil(height / BLOCK)).map((_, block) => {
    const corner = { x: ((block % columns) - 1) * BLOCK, y: (Math.floor(block / columns) - 1) * BLOCK }
    const ranges = [0, 1, 2].map((channel) => {
      let [low, high] = [255, 0]
      forEachIn({ data, width, height }, { ...corner, width: 3 * BLOCK, height: 3 * BLOCK }, (at) => {
        low = Math.min(low, data[at * 4 + channel] ?? 0)
        high = Math.max(high, data[at * 4 + channel] ?? 0)
      })
      return high - low
    })
    return Math.max(...ranges)
  })
  return (x, y) => contrasts[Math.floor(y / BLOCK) * columns + Math.floor(x / BLOCK)] ?? 0
}

interface Tolerance {
  level: number
  isLossy: boolean
  /** How far an edge may have moved, and for each row how much further sideways. */
  reach: number
  slack: Float32Array
}

/** Decides on the pixels outside text. One is real if the other picture has no such colour within reach. */
function markShapes(marks: Uint8Array, design: Pixels, page: Pixels, tolerance: Tolerance): void {
  const { isLossy, reach, slack } = tolerance
  const findContrast = isLossy ? measureBlocks(page) : () => 0
  const { width, height } = page
  const [wanted, found] = [soften(design), soften(page)]
  function standsOut(one: Uint8Array, other: Uint8Array, x: number, y: number, channel: number): boolean {
    const at = (y * width + x) * 4 + channel
    const value = one[at] ?? 0
    const level =
      tolerance.level + findContrast(x, y) * SPREAD[channel === BRIGHTNESS ? 'brightness' : 'colour']
    let gap = Math.abs(value - (other[at] ?? 0))
    if (gap <= level) return false
    const [across, down] = [Math.max(1, reach + Math.round(slack[y] ?? 0)), Math.max(1, reach)]
    let [low, high] = [255, 0]
    for (let row = Math.max(0, y - down); row <= Math.min(height - 1, y + down); row++)
      for (let column = Math.max(0, x - across); column <= Math.min(width - 1, x + across); column++) {
        const near = other[(row * width + column) * 4 + channel] ?? 0
        low = Math.min(low, near)
        high = Math.max(high, near)
      }
    if (reach > 0) gap = Math.max(low - value, value - high)
    return gap > level + EDGE_SHARE * (high - low)
  }
  for (let at = marks.indexOf(OPEN); at !== -1; at = marks.indexOf(OPEN, at + 1)) {
    const [x, y] = [at % width, Math.floor(at / width)]
    let isReal = false
    for (let channel = 0; channel < (isLossy ? 4 : 3) && !isReal; channel++)
      isReal = standsOut(wanted, found, x, y, channel) || standsOut(found, wanted, x, y, channel)
    marks[at] = isReal ? REAL : NOISE
  }
}

/** `SAME`, `NOISE` or `REAL` for each pixel. Both pictures have the same size. */
export function markDifferences(
  design: Pixels,
  page: Pixels,
  { lines, scale, isLossy }: PictureFacts,
): Uint8Array {
  const marks = markUnequal(design, page, LIMITS[isLossy ? 'lossy' : 'exact'].level, OPEN)
  if (!marks.includes(OPEN)) return marks
  const shown = lines.flatMap((line) => {
    const [x, y] = [Math.max(0, line.x), Math.max(0, line.y)]
    const width = Math.min(page.width, line.x + line.width) - x
    const height = Math.min(page.height, line.y + line.height) - y
    return width > 1 && height > 1 ? [{ ...line, x, y, width, height }] : []
  })
  const fitted = shown.flatMap((line) => {
    let unequal = 0
    forEachIn(page, line, (at) => marks[at] === OPEN && unequal++)
    const fit = unequal > 0 && fitLine(design, page, line, scale)
    return fit ? [{ ...line, fit }] : []
  })

  // The same program draws the same text alike, so then most lines are equal or are plainly something else.
  const similar = fitted.filter(({ fit }) => fit.mismatch > 0.01 && fit.mismatch < LIMITS.redrawn.mismatch)
  const isRedrawn = similar.length > shown.length / 3
  const limits = LIMITS[isLossy ? 'lossy' : isRedrawn ? 'redrawn' : similar.length > 1 ? 'partly' : 'exact']
  const weights = isRedrawn && similar.length >= 5 ? similar.map(({ fit }) => fit.weight) : []
  const usualWeight = Math.min(1.25, Math.max(0.8, findMedian(weights)))
  const alike = fitted.filter((line) => hasSameLook(line, limits, usualWeight, scale))
  const slack = measureSlack(alike, page.height)
  const reach = isRedrawn || isLossy ? Math.round(scale) : 0
  const matching = new Set(
    alike.filter(({ fit, y, height }) => {
      const sideways = 1.5 * scale + (slack[Math.max(0, Math.floor(y + height / 2))] ?? 0)
      return Math.abs(fit.start) <= sideways && Math.abs(fit.drop) <= 1.5 * scale
    }),
  )

  const decide = (box: Box, mark: number): void =>
    forEachIn(page, box, (at) => marks[at] === OPEN && (marks[at] = mark))
  for (const line of fitted) if (!matching.has(line)) decide(line, REAL)
  for (const { x, y, width, height, fit } of matching) {
    const [left, right] = [Math.min(0, fit.start) - scale, Math.max(0, fit.end) + scale]
    const [top, bottom] = [Math.min(0, fit.drop) - scale, Math.max(0, fit.drop) + scale]
    decide({ x: x + left, y: y + top, width: width + right - left, height: height + bottom - top }, NOISE)
  }
  markShapes(marks, design, page, { level: limits.level, isLossy, reach, slack })
  return marks
}
