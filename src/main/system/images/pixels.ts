import photon from '@silvia-odwyer/photon-node'

/** RGBA, row by row. Work on pixels is slow, so do it in a worker thread. */
export interface Pixels {
  data: Uint8Array
  width: number
  height: number
}

const TRIANGLE_FILTER = 2

function takePixels(image: photon.PhotonImage): Pixels {
  const pixels = { data: image.get_raw_pixels(), width: image.get_width(), height: image.get_height() }
  image.free()
  return pixels
}

function withImage<Value>(
  { data, width, height }: Pixels,
  work: (image: photon.PhotonImage) => Value,
): Value {
  const image = new photon.PhotonImage(data, width, height)
  const value = work(image)
  image.free()
  return value
}

/** EXIF's orientations 5 to 8 swap the axes, and the others only mirror. */
function applyOrientation({ data, width, height }: Pixels, orientation: number): Pixels {
  const isSwapped = orientation >= 5
  const mirrorsX = [2, 3, 7, 8].includes(orientation)
  const mirrorsY = [3, 4, 6, 7].includes(orientation)
  const from = new Uint32Array(data.buffer, data.byteOffset, width * height)
  const to = new Uint32Array(from.length)
  for (let y = 0; y < height; y++) {
    for (let x = 0; x < width; x++) {
      const [column, row] = [mirrorsX ? width - 1 - x : x, mirrorsY ? height - 1 - y : y]
      to[isSwapped ? column * height + row : row * width + column] = from[y * width + x] ?? 0
    }
  }
  return {
    data: new Uint8Array(to.buffer),
    width: isSwapped ? height : width,
    height: isSwapped ? width : height,
  }
}

/** A GIF gives its first frame. Throws where the picture is damaged. */
export function decode(bytes: Uint8Array, orientation = 1): Pixels {
  const pixels = takePixels(photon.PhotonImage.new_from_byteslice(bytes))
  return orientation > 1 ? applyOrientation(pixels, orientation) : pixels
}

export function resized(pixels: Pixels, width: number, height: number): Pixels {
  if (width === pixels.width && height === pixels.height) return pixels
  return withImage(pixels, (image) => takePixels(photon.resize(image, width, height, TRIANGLE_FILTER)))
}

/** Blends the picture onto a white background, in place. */
export function flatten(pixels: Pixels): Pixels {
  const { data } = pixels
  for (let at = 0; at < data.length; at += 4) {
    const alpha = (data[at + 3] ?? 255) / 255
    if (alpha === 1) continue
    for (let channel = at; channel < at + 3; channel++)
      data[channel] = 255 - (255 - (data[channel] ?? 0)) * alpha
    data[at + 3] = 255
  }
  return pixels
}

export function encodePng(pixels: Pixels): Uint8Array {
  return withImage(pixels, (image) => image.get_bytes())
}

export function encodeJpeg(pixels: Pixels, quality: number): Uint8Array {
  return withImage(flatten(pixels), (image) => image.get_bytes_jpeg(quality))
}
