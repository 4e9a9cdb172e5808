import { parentPort, workerData } from 'node:worker_threads'
import pixelmatch from 'pixelmatch'
import { decode, encodePng, flatten, resized } from './pixels'
import { type Region, regionsOf } from './regions'

export interface CompareRequest {
  design: Uint8Array
  orientation: number
  result: Uint8Array
  /** Differences this many pixels apart count as one region. */
  gap: number
}

export interface Compared {
  percent: number
  regions: Region[]
  /** A PNG of the design, faded, with the differences in red. */
  difference: Uint8Array
}

/** Low enough to tell a light grey from white, and above the noise of a JPEG. */
const THRESHOLD = 0.04

function compare(request: CompareRequest): Compared {
  const result = flatten(decode(request.result))
  const { width, height } = result
  const design = resized(flatten(decode(request.design, request.orientation)), width, height)
  const marks = { data: new Uint8Array(result.data.length), width, height }
  const differing = pixelmatch(design.data, result.data, marks.data, width, height, {
    threshold: THRESHOLD,
    alpha: 0.25,
    aaColor: [220, 220, 220],
  })
  return {
    percent: (100 * differing) / (width * height),
    regions: regionsOf(marks, design, result, request.gap),
    difference: encodePng(marks),
  }
}

parentPort?.postMessage(compare(workerData as CompareRequest))
