import { parentPort, workerData } from 'node:worker_threads'
import pixelmatch from 'pixelmatch'
import { decode, encodePng, flatten, type Pixels, resized } from './pixels'
import { type Region, regionsOf } from './regions'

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
  /** How many were compared. */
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
    regions: regionsOf(marks, design, result, request.gap),
    difference: encodePng(marks),
  }
}

parentPort?.postMessage(compare(workerData as CompareRequest))
