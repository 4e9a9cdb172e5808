import type { Box } from '#contract/preview'
import { decode, encodePng, flatten, type Pixels, resized } from '../system/images/pixels'
import { markDifferences, markUnequal, NOISE, type PictureFacts, REAL } from './compare-pixels'

/** In CSS pixels: differences this far apart are one region, and a region of fewer pixels is a speck. */
const GAP = 8
const SPECK = 5
const MAX_REGIONS = 8
const SAMPLES = 200
const POINTS = 5

/** Differing pixels that lie close together. */
interface Region {
  area: Box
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

function findCells(marks: Uint8Array, width: number, size: number, columns: number): Map<number, Cell> {
  const cells = new Map<number, Cell>()
  for (let at = marks.indexOf(REAL); at !== -1; at = marks.indexOf(REAL, at + 1)) {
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

function describeRegion(cells: Cell[], design: Pixels, result: Pixels): Region {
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
    points: spread(cells, POINTS).map(({ sample }) => [
      sample % result.width,
      Math.floor(sample / result.width),
    ]),
    colours: [wanted, found],
  }
}

/** The regions that really differ, largest first. Specks are turned into noise. */
function findRegions(marks: Uint8Array, width: number, scale: number): { cells: Cell[]; count: number }[] {
  const size = Math.round(GAP * scale)
  // An extra column keeps the two edges from touching.
  const columns = Math.ceil(width / size) + 1
  const groups = groupTouchingCells(findCells(marks, width, size, columns), columns)
    .map((cells) => ({ cells, count: cells.reduce((all, cell) => all + cell.count, 0) }))
    .sort((one, other) => other.count - one.count)
  const isSpeck = ({ count }: { count: number }): boolean => count < SPECK * scale
  for (const { left, top, right, bottom } of groups.filter(isSpeck).flatMap(({ cells }) => cells))
    for (let y = top; y <= bottom; y++) marks.fill(NOISE, y * width + left, y * width + right + 1)
  return groups.filter((group) => !isSpeck(group))
}

function drawDifference({ data: design, width, height }: Pixels, marks: Uint8Array): Pixels {
  const data = new Uint8Array(design.length).fill(255)
  for (let at = 0; at < data.length; at += 4) {
    const grey = 192 + ((design[at] ?? 0) + 2 * (design[at + 1] ?? 0) + (design[at + 2] ?? 0)) / 16.2
    if (marks[at / 4] === REAL) data[at + 1] = data[at + 2] = 0
    else data[at] = data[at + 1] = data[at + 2] = grey
  }
  return { data, width, height }
}

export interface CompareRequest extends PictureFacts {
  design: Uint8Array
  orientation: number
  result: Uint8Array
}

export interface Compared {
  /** The share of pixels that really differ. */
  percent: number
  /** Where the sizes differ, PNGs of both, filled up with magenta to one size. */
  padded: { design: Uint8Array; result: Uint8Array } | null
  regionCount: number
  /** The largest of them. */
  regions: Region[]
  /** A PNG of the design, faded, with the real differences in red. */
  difference: Uint8Array
}

const MAGENTA = Uint8Array.of(255, 0, 255, 255)
const WHITE = Uint8Array.of(255)

function padded(pixels: Pixels, width: number, height: number, colour = MAGENTA): Pixels {
  const data = Buffer.alloc(width * height * 4, colour)
  const row = pixels.width * 4
  for (let y = 0; y < pixels.height; y++)
    data.set(pixels.data.subarray(y * row, (y + 1) * row), y * width * 4)
  return { data, width, height }
}

export function comparePictures(request: CompareRequest): Compared {
  const found = flatten(decode(request.result))
  const wanted = flatten(decode(request.design, request.orientation))
  // Sizes that are one CSS pixel apart differ only by rounding.
  const fits = (['width', 'height'] as const).every(
    (side) => Math.abs(wanted[side] - found[side]) <= Math.ceil(request.scale),
  )
  const [width, height] = fits
    ? [found.width, found.height]
    : [Math.max(found.width, wanted.width), Math.max(found.height, wanted.height)]
  const design = (fits ? resized : padded)(wanted, width, height)
  const result = fits ? found : padded(found, width, height)
  const marks = markDifferences(design, result, request)
  const regions = findRegions(marks, width, request.scale)
  return {
    percent: (100 * regions.reduce((all, { count }) => all + count, 0)) / (width * height),
    padded: fits ? null : { design: encodePng(design), result: encodePng(result) },
    regionCount: regions.length,
    regions: regions.slice(0, MAX_REGIONS).map(({ cells }) => describeRegion(cells, design, result)),
    difference: encodePng(drawDifference(design, marks)),
  }
}

/** Two PNGs of one page. `viewHeight` is a screen's height, in their pixels. */
export interface VersionsRequest {
  before: Uint8Array
  after: Uint8Array
  scale: number
  viewHeight: number
}

export type ChangedView = Pick<VersionsRequest, 'before' | 'after'>

/** A screenful of each around their first difference, or `null` if they look the same. */
export function findChangedView({ scale, viewHeight, ...versions }: VersionsRequest): ChangedView | null {
  const [one, other] = [flatten(decode(versions.before)), flatten(decode(versions.after))]
  const [width, height] = [Math.max(one.width, other.width), Math.max(one.height, other.height)]
  const [before, after] = [padded(one, width, height, WHITE), padded(other, width, height, WHITE)]
  // One program has drawn both, so no difference is noise.
  const marks = markUnequal(before, after, 1, REAL)
  if (findRegions(marks, width, scale).length === 0) return null
  const first = Math.floor(marks.indexOf(REAL) / width)
  const shown = Math.min(height, Math.round(viewHeight))
  const top = first < shown * 0.8 ? 0 : Math.min(height - shown, first - Math.round(shown / 4))
  const crop = ({ data }: Pixels): Uint8Array =>
    encodePng({ data: data.subarray(top * width * 4, (top + shown) * width * 4), width, height: shown })
  return { before: crop(before), after: crop(after) }
}
