import { readFile, stat } from 'node:fs/promises'
import { basename } from 'node:path'
import { type ImagePart, MAX_IMAGE_BYTES, MAX_IMAGE_PIXELS } from '#contract/messages'
import { CommandError } from '#contract/errors'
import type { BlobStore } from '../storage/blobs'
import { runInThread } from '../process/worker-job'
import type { FitRequest, Fitted } from './fit-thread'
// oxlint-disable-next-line import/default -- The bundler makes this export.
import startThread from './fit-thread?nodeWorker'
import { logError } from '../log'

const SIGNATURES: [ImagePart['mediaType'], RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
]

/** The size is that of the upright picture. */
export interface ImageHeader {
  mediaType: ImagePart['mediaType']
  width: number
  height: number
  /** As EXIF counts it, from 1. */
  orientation: number
}

/** Uses the first bytes, since providers reject an image whose name gives the wrong type. */
export function detectImageType(bytes: Buffer): ImagePart['mediaType'] | undefined {
  const start = bytes.toString('hex', 0, 16)
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0]
}

/** `null` for anything but a PNG, JPEG, GIF or WebP with a valid header. */
export async function readImageHeader(bytes: Buffer): Promise<ImageHeader | null> {
  const mediaType = detectImageType(bytes)
  if (!mediaType) return null
  const { imageSize } = await import('image-size')
  try {
    const { width, height, orientation: stated = 1 } = imageSize(bytes)
    if (!width || !height) return null
    const orientation = stated >= 1 && stated <= 8 ? stated : 1
    return {
      mediaType,
      orientation,
      ...(orientation >= 5 ? { width: height, height: width } : { width, height }),
    }
  } catch {
    return null
  }
}

/** What the strictest providers take: as base64, this many bytes stay under 5 MB. */
const MAX_SIDE = 2000
const MAX_SENT_BYTES = 3.5 * 1024 * 1024
const LIMIT_MS = 60_000

/** Stores a picture in a form that any provider takes. `name` is used in errors. */
export async function storeImage(bytes: Buffer, blobs: BlobStore, name: string): Promise<ImagePart> {
  if (bytes.length > MAX_IMAGE_BYTES) throw new CommandError('image-too-large', name)
  const header = await readImageHeader(bytes)
  if (!header) throw new CommandError('image-unreadable', name)
  const { mediaType, width, height, orientation } = header
  if (width * height > MAX_IMAGE_PIXELS) throw new CommandError('image-too-large', name)

  const request: FitRequest = { bytes, mediaType, orientation, maxSide: MAX_SIDE, maxBytes: MAX_SENT_BYTES }
  const fitted = await runInThread<Fitted>(startThread, request, { limitMs: LIMIT_MS }).catch(
    (error: unknown) => {
      logError('decode an image', error)
      throw new CommandError('image-unreadable', name)
    },
  )
  const whole = { blob: await blobs.putPermanent(bytes), width, height }
  if (!fitted) return { type: 'image', mediaType, ...whole, bytes: bytes.length }
  const blob = await blobs.putPermanent(Buffer.from(fitted.bytes))
  return { type: 'image', ...fitted, blob, bytes: fitted.bytes.length, original: whole }
}

export async function admitImageFile(file: string, blobs: BlobStore): Promise<ImagePart> {
  const stats = await stat(file).catch(() => null)
  if (!stats?.isFile()) throw new CommandError('image-unreadable', file)
  if (stats.size > MAX_IMAGE_BYTES) throw new CommandError('image-too-large', file)
  return { ...(await storeImage(await readFile(file), blobs, file)), name: basename(file) }
}
