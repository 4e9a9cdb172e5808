import { parentPort, workerData } from 'node:worker_threads'
import type { ImagePart } from '#contract/messages'
import { decode, encodeJpeg, encodePng, resized } from './pixels'

export interface FitRequest {
  bytes: Uint8Array
  mediaType: ImagePart['mediaType']
  orientation: number
  maxSide: number
  maxBytes: number
}

/** `null` where the picture can be sent unchanged. */
export type Fitted = {
  bytes: Uint8Array
  mediaType: ImagePart['mediaType']
  width: number
  height: number
} | null

const JPEG_QUALITIES = [88, 70, 50]

function fit({ bytes, mediaType, orientation, maxSide, maxBytes }: FitRequest): Fitted {
  const whole = decode(bytes, orientation)
  const share = Math.min(1, maxSide / Math.max(whole.width, whole.height))
  // Some providers reject every GIF, and others reject animated ones.
  if (share === 1 && bytes.length <= maxBytes && orientation <= 1 && mediaType !== 'image/gif') return null

  const side = (length: number): number => Math.max(1, Math.round(length * share))
  const pixels = resized(whole, side(whole.width), side(whole.height))
  const { width, height } = pixels
  const png = mediaType === 'image/jpeg' ? null : encodePng(pixels)
  if (png && png.length <= maxBytes) return { bytes: png, mediaType: 'image/png', width, height }
  for (const quality of JPEG_QUALITIES) {
    const jpeg = encodeJpeg(pixels, quality)
    if (jpeg.length <= maxBytes) return { bytes: jpeg, mediaType: 'image/jpeg', width, height }
  }
  throw new Error('The image is still too large after compression.')
}

parentPort?.postMessage(fit(workerData as FitRequest))
