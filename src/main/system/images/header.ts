import type { ImagePart } from '#contract/messages'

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

/** Goes by the first bytes, since providers reject an image whose name lies about its type. */
export function imageTypeOf(bytes: Buffer): ImagePart['mediaType'] | undefined {
  const start = bytes.toString('hex', 0, 16)
  return SIGNATURES.find(([, signature]) => signature.test(start))?.[0]
}

/** `null` for anything but a PNG, JPEG, GIF or WebP with a sound header. */
export async function headerOf(bytes: Buffer): Promise<ImageHeader | null> {
  const mediaType = imageTypeOf(bytes)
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
