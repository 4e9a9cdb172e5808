// Measures how far two pictures are from showing the same line of text, although different programs drew them.
// Programs differ in each glyph's place and weight, so the design's line is first fitted to the page's.
import type { Box } from '#contract/preview'
import type { Pixels } from '../system/images/pixels'

/** A line of the page's text, in the picture's pixels. `size` is the font's. */
export type TextLine = Box & { size: number }

/** Lengths are in the picture's pixels. */
export interface LineFit {
  /** The largest difference that fitting leaves, where 1 is a whole stroke. */
  mismatch: number
  /** The amount of the design's ink, and its contrast, as multiples of the page's. */
  weight: number
  tone: number
  /** The angle between the two inks' colours, in radians. */
  hue: number
  /** The largest difference in a channel of the backgrounds. */
  background: number
  /** How much further right the design has the line's start and end, and how much lower the line. */
  start: number
  end: number
  drop: number
}

type Colour = [red: number, green: number, blue: number]

/** Samples, column by column. 0 is the background, and 1 the text's colour. */
interface Ink {
  data: Float32Array
  width: number
  height: number
}

const LUMA: Colour = [0.3, 0.59, 0.11]
const BLUR_PASSES = 2
/** What it costs to move a column by one sample, a row for each of its columns, and a row's mean. */
const PENALTY = { column: 0.15, row: 0.002, mean: 0.02 }

const mapColour = (make: (channel: 0 | 1 | 2) => number): Colour => [make(0), make(1), make(2)]
const dot = (one: Colour, other: Colour): number => one[0] * other[0] + one[1] * other[1] + one[2] * other[2]
const findMass = (data: Float32Array): number => data.reduce((all, value) => all + Math.abs(value), 0)
const findPeak = (data: Float32Array): number =>
  data.reduce((most, value) => Math.max(most, Math.abs(value)), 0)

/** A box's background, and what its strongest ink adds to that. */
function readColours({ data, width, height }: Pixels, box: Box): { paper: Colour; pen: Colour } {
  const places: number[] = []
  for (let y = Math.max(0, Math.round(box.y)); y < Math.min(height, box.y + box.height); y++)
    for (let x = Math.max(0, Math.round(box.x)); x < Math.min(width, box.x + box.width); x++)
      places.push((y * width + x) * 4)
  const paper = mapColour(
    (channel) => new Uint8Array(places.map((at) => data[at + channel] ?? 0)).sort()[places.length >> 1] ?? 0,
  )
  const added = (at: number, channel: 0 | 1 | 2): number => (data[at + channel] ?? 0) - paper[channel]
  const strengths = new Float32Array(
    places.map(
      (at) =>
        LUMA[0] * Math.abs(added(at, 0)) +
        LUMA[1] * Math.abs(added(at, 1)) +
        LUMA[2] * Math.abs(added(at, 2)),
    ),
  )
  const least = findPeak(strengths) * 0.85
  const strong = places.filter((_, index) => (strengths[index] ?? 0) >= least)
  const pen = mapColour(
    (channel) => strong.reduce((all, at) => all + added(at, channel), 0) / strong.length || 0,
  )
  return { paper, pen }
}

function makeInk(width: number, height: number, read: (x: number, y: number) => number): Ink {
  const data = new Float32Array(width * height)
  for (let x = 0; x < width; x++) for (let y = 0; y < height; y++) data[x * height + y] = read(x, y)
  return { data, width, height }
}

/** Takes the columns and the rows with these indexes. */
function select({ data, height }: Ink, columns: readonly number[], rows: readonly number[]): Ink {
  return makeInk(
    columns.length,
    rows.length,
    (x, y) => data[(columns[x] ?? 0) * height + (rows[y] ?? 0)] ?? 0,
  )
}

function transpose({ data, width, height }: Ink): Ink {
  return makeInk(height, width, (x, y) => data[y * height + x] ?? 0)
}

function count(length: number, from = 0): number[] {
  return Array.from({ length }, (_, index) => from + index)
}

function blur({ data: source, width, height }: Ink): Ink {
  const data = source.slice()
  function smooth(start: number, stride: number, length: number): void {
    let before = data[start] ?? 0
    for (let index = 0, at = start; index < length; index++, at += stride) {
      const here = data[at] ?? 0
      data[at] = (before + 2 * here + (index + 1 < length ? (data[at + stride] ?? 0) : here)) / 4
      before = here
    }
  }
  for (let pass = 0; pass < BLUR_PASSES; pass++) {
    for (let x = 0; x < width; x++) smooth(x * height, 1, height)
    for (let y = 0; y < height; y++) smooth(y, height, width)
  }
  return { data, width, height }
}

/**
 * Dynamic time warping. `design` has more columns than `page`, the same number at each end. Gives the column of
 * `design` for each of `page`. From one column to the next, the offset may change by one at the cost of `penalty`.
 */
function align(page: Ink, design: Ink, penalty: number): number[] {
  const { width, height } = page
  const offsets = design.width - width + 1
  const moves = new Int8Array(width * offsets)
  let costs = new Float32Array(offsets).map((_, offset) => Math.abs(offset - (offsets >> 1)) * penalty * 0.1)
  let before = new Float32Array(offsets)
  for (let x = 0; x < width; x++) {
    ;[before, costs] = [costs, before]
    for (let offset = 0; offset < offsets; offset++) {
      const stay = before[offset] ?? 0
      const up = offset > 0 ? (before[offset - 1] ?? 0) + penalty : Infinity
      const down = offset + 1 < offsets ? (before[offset + 1] ?? 0) + penalty : Infinity
      let cost = Math.min(stay, up, down)
      moves[x * offsets + offset] = cost === stay ? 0 : cost === up ? -1 : 1
      for (let at = x * height, other = at + offset * height; at < (x + 1) * height; at++, other++) {
        const gap = (page.data[at] ?? 0) - (design.data[other] ?? 0)
        cost += gap * gap
      }
      costs[offset] = cost
    }
  }
  const path = count(width)
  for (let x = width - 1, offset = costs.indexOf(Math.min(...costs)); x >= 0; x--) {
    path[x] = x + offset
    offset += moves[x * offsets + offset] ?? 0
  }
  return path
}

/** The ink that each has and the other lacks, even one sample away. */
function subtract(one: Ink, other: Ink): Ink {
  const { width, height } = one
  function findExcess({ data }: Ink, { data: near }: Ink, x: number, y: number): number {
    const at = x * height + y
    const across = Math.max(near[x > 0 ? at - height : at] ?? 0, near[x + 1 < width ? at + height : at] ?? 0)
    const along = Math.max(near[y > 0 ? at - 1 : at] ?? 0, near[y + 1 < height ? at + 1 : at] ?? 0)
    return Math.max(0, (data[at] ?? 0) - Math.max(near[at] ?? 0, across, along))
  }
  return makeInk(width, height, (x, y) => findExcess(one, other, x, y) - findExcess(other, one, x, y))
}

/** `scale` is the picture's pixels for each CSS pixel. `null` where the page shows no text in the line. */
export function fitLine(design: Pixels, page: Pixels, line: TextLine, scale: number): LineFit | null {
  // Half a CSS pixel, and for large text about 32 samples to the em.
  const step = Math.max(scale / 2, Math.floor(line.size / 32))
  const box = {
    ...line,
    x: Math.floor(line.x),
    y: Math.round(line.y) - scale,
    height: line.height + 2 * scale,
  }
  const [width, height] = [Math.ceil(box.width / step), Math.ceil(box.height / step)]
  const reachX = Math.ceil(Math.min(6 * scale + line.width * 0.06, 40 * scale) / step)
  const reachY = Math.ceil((2 * scale) / step)
  const { paper, pen } = readColours(page, box)
  if (Math.hypot(...pen) < 16) return null

  const weighted = mapColour((channel) => LUMA[channel] * pen[channel])
  const axis = mapColour((channel) => weighted[channel] / dot(weighted, pen))
  const base = dot(axis, paper)
  const place = (from: number, sample: number, limit: number): number =>
    Math.min(limit - 1, Math.max(0, Math.floor(from + (sample + 0.5) * step)))
  const read = ({ data, ...size }: Pixels): Ink =>
    blur(
      makeInk(width + 2 * reachX, height + 2 * reachY, (x, y) => {
        const at =
          (place(box.y, y - reachY, size.height) * size.width + place(box.x, x - reachX, size.width)) * 4
        return (
          axis[0] * (data[at] ?? 0) + axis[1] * (data[at + 1] ?? 0) + axis[2] * (data[at + 2] ?? 0) - base
        )
      }),
    )
  const ours = select(read(page), count(width, reachX), count(height, reachY))
  const theirs = read(design)

  // Hinting moves the baseline and the x-height of a whole line, and rounding moves each glyph sideways.
  const averageRows = (ink: Ink): Ink => {
    const { data } = transpose(ink)
    return makeInk(ink.height, 1, (y) => findMass(data.subarray(y * width, (y + 1) * width)) / width)
  }
  const allRows = count(theirs.height)
  const rough = align(
    averageRows(ours),
    averageRows(select(theirs, count(width, reachX), allRows)),
    PENALTY.mean,
  )
  const columns = align(ours, select(theirs, count(theirs.width), rough), PENALTY.column)
  const rows = align(transpose(ours), transpose(select(theirs, columns, allRows)), PENALTY.row * width)
  const fitted = select(theirs, columns, rows)
  const gain = findMass(fitted.data) / findMass(ours.data)
  const evened = { ...fitted, data: fitted.data.map((value) => value / Math.min(2, Math.max(0.5, gain))) }

  const inked = count(width).filter((x) => findPeak(ours.data.subarray(x * height, (x + 1) * height)) > 0.3)
  const findOffset = (x = 0): number => ((columns[x] ?? 0) - x - reachX) * step
  const [start, end] = [findOffset(inked[0]), findOffset(inked.at(-1))]
  const drop = ((rows[height >> 1] ?? 0) - (height >> 1) - reachY) * step
  const wanted = readColours(design, {
    ...box,
    x: box.x + start,
    y: box.y + drop,
    width: box.width + end - start,
  })
  // Fitting makes strokes thinner or thicker, so the ink is weighed as it was.
  const [first = 0, last = 0] = [columns[0], columns.at(-1)]
  const unfitted = select(
    theirs,
    count(last - first + 1, first),
    count(height, reachY + Math.round(drop / step)),
  )
  const [contrast, wantedContrast] = [Math.hypot(...pen), Math.hypot(...wanted.pen)]
  return {
    mismatch: findPeak(blur(subtract(ours, evened)).data) / findPeak(blur(ours).data),
    weight: findMass(unfitted.data) / findMass(ours.data),
    tone: wantedContrast / contrast,
    hue: Math.acos(Math.min(1, dot(pen, wanted.pen) / (contrast * wantedContrast || 1))),
    background: Math.max(...mapColour((channel) => Math.abs(wanted.paper[channel] - paper[channel]))),
    start,
    end,
    drop,
  }
}
