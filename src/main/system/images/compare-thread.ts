import { parentPort, workerData } from 'node:worker_threads'
import pixelmatch from 'pixelmatch'
import type { Box } from '#contract/preview'
import { decode, encodePng, flatten, type Pixels, resized } from './pixels'

const MAX_REGIONS = 5
const SAMPLES = 200
const POINTS = 5

/** Differing pixels that lie close together. */
interface Region {
  area: Box
  count: number
  /** A few of the pixels. */
  points: [x: number, y: number][]
  /** The most frequent pair of colours. */
  colours: [design: string, result: string]
}

/** A square of the grid that has differences. `sample` is the place of one among the pixels. */
interface Cell {
  count: number
  sample: number
  left: number
  top: number
  right: number
  bottom: number
}

function findCells({ data, width, height }: Pixels, size: number, columns: number): Map<number, Cell> {
  const cells = new Map<number, Cell>()
  for (let at = 0; at < width * height; at++) {
    if (data[at * 4] !== 255 || data[at * 4 + 1] !== 0) continue
    const [x, y] = [at % width, Math.floor(at / width)]
    const key = Math.floor(y / size) * columns + Math.floor(x / size)
    const cell = cells.get(key)
    if (!cell) cells.set(key, { count: 1, sample: at, left: x, top: y, right: x, bottom: y })
    else {
      cell.left = Math.min(cell.left, x)
      cell.right = Math.max(cell.right, x)
      cell.bottom = y
      // A pixel from the middle, since those at an edge are blended.
      if (++cell.count <= (size * size + size) / 2) cell.sample = at
    }
  }
  return cells
}

function groupTouchingCells(cells: Map<number, Cell>, columns: number): Cell[][] {
  const around = [-columns, 0, columns].flatMap((row) => [row - 1, row, row + 1])
  const left = new Set(cells.keys())
  const groups: Cell[][] = []
  for (const first of left) {
    const keys = [first]
    left.delete(first)
    for (const key of keys) for (const step of around) if (left.delete(key + step)) keys.push(key + step)
    groups.push(keys.sort((one, other) => one - other).flatMap((key) => cells.get(key) ?? []))
  }
  return groups
}

function spread<Item>(items: readonly Item[], count: number): Item[] {
  const step = Math.ceil(items.length / count)
  return items.filter((_, index) => index % step === Math.floor(step / 2))
}

function colourAt({ data }: Pixels, at: number): string {
  return `#${Buffer.from(data.subarray(at * 4, at * 4 + 3)).toString('hex')}`
}

function describeRegion(cells: Cell[], count: number, design: Pixels, result: Pixels): Region {
  const edge = (side: keyof Cell, pick: (one: number, other: number) => number): number =>
    cells.map((cell) => cell[side]).reduce((one, other) => pick(one, other))
  const [x, y] = [edge('left', Math.min), edge('top', Math.min)]
  const tally = new Map<string, number>()
  for (const { sample } of spread(cells, SAMPLES)) {
    const pair = `${colourAt(design, sample)} ${colourAt(result, sample)}`
    tally.set(pair, (tally.get(pair) ?? 0) + 1)
  }
  const [wanted = '', found = ''] =
    [...tally].sort((one, other) => other[1] - one[1])[0]?.[0].split(' ') ?? []
  return {
    area: { x, y, width: edge('right', Math.max) - x + 1, height: edge('bottom', Math.max) - y + 1 },
    count,
    points: spread(cells, POINTS).map(({ sample }) => [
      sample % result.width,
      Math.floor(sample / result.width),
    ]),
    colours: [wanted, found],
  }
}

/** The largest regions that are red in `marks`, largest first. */
function findRegions(marks: Pixels, design: Pixels, result: Pixels, gap: number): Region[] {
  // An extra column keeps the two edges from touching.
  const columns = Math.ceil(marks.width / gap) + 1
  return groupTouchingCells(findCells(marks, gap, columns), columns)
    .map((cells) => ({ cells, count: cells.reduce((all, cell) => all + cell.count, 0) }))
    .sort((one, other) => other.count - one.count)
    .slice(0, MAX_REGIONS)
    .map(({ cells, count }) => describeRegion(cells, count, design, result))
}

export interface CompareRequest {
  design: Uint8Array
  orientation: number
  result: Uint8Array
  /** Differences this many pixels apart count as one region. */
  gap: number
  /** Sizes this many pixels apart differ only by rounding. */
  slack: number
}

export interface Compared {
  percent: number
  /** The number of pixels compared. */
  pixels: number
  /** Where the sizes differ, PNGs of both, filled up with magenta to one size. */
  padded: { design: Uint8Array; result: Uint8Array } | null
  regions: Region[]
  /** A PNG of the design, faded, with the differences in red. */
  difference: Uint8Array
}

/** Low enough to tell a light grey from white, and above the noise of a JPEG. */
const THRESHOLD = 0.04

const MAGENTA = Uint8Array.of(255, 0, 255, 255)

function padded(pixels: Pixels, width: number, height: number): Pixels {
  const data = Buffer.alloc(width * height * 4, MAGENTA)
  const row = pixels.width * 4
  for (let y = 0; y < pixels.height; y++)
    data.set(pixels.data.subarray(y * row, (y + 1) * row), y * width * 4)
  return { data, width, height }
}

function compare(request: CompareRequest): Compared {
  const found = flatten(decode(request.result))
  const wanted = flatten(decode(request.design, request.orientation))
  const fits = (['width', 'height'] as const).every(
    (side) => Math.abs(wanted[side] - found[side]) <= request.slack,
  )
  const [width, height] = fits
    ? [found.width, found.height]
    : [Math.max(found.width, wanted.width), Math.max(found.height, wanted.height)]
  const design = (fits ? resized : padded)(wanted, width, height)
  const result = fits ? found : padded(found, width, height)
  const marks = { data: new Uint8Array(result.data.length), width, height }
  const differing = pixelmatch(design.data, result.data, marks.data, width, height, {
    threshold: THRESHOLD,
    alpha: 0.25,
    aaColor: [220, 220, 220],
  })
  return {
    percent: (100 * differing) / (width * height),
    pixels: width * height,
    padded: fits ? null : { design: encodePng(design), result: encodePng(result) },
    regions: findRegions(marks, design, result, request.gap),
    difference: encodePng(marks),
  }
}

parentPort?.postMessage(compare(workerData as CompareRequest))
