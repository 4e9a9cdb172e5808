import { randomBytes } from 'node:crypto'
import { encodeJpeg, encodePng, type Pixels } from '../../src/main/system/images/pixels'

type Colour = [red: number, green: number, blue: number]

export function paint(
  width: number,
  height: number,
  colourAt: (x: number, y: number) => Colour = () => [9, 99, 199],
): Pixels {
  const data = new Uint8Array(width * height * 4).fill(255)
  for (let at = 0; at < width * height; at++) data.set(colourAt(at % width, Math.floor(at / width)), at * 4)
  return { data, width, height }
}

export const png = (...picture: Parameters<typeof paint>) => Buffer.from(encodePng(paint(...picture)))

export function noise(width: number, height: number) {
  const data = new Uint8Array(randomBytes(width * height * 4))
  return Buffer.from(encodePng({ data, width, height }))
}

/** A JPEG as a phone saves it: on its side, with the turn in its EXIF data. */
export function jpeg(pixels: Pixels, orientation: number) {
  const bytes = Buffer.from(encodeJpeg(pixels, 90))
  const exif = `ffe1002245786966 0000 4d4d002a00000008 0001 0112 0003 00000001 000${orientation}0000 00000000`
  // The size is looked for from the second segment on, so the first stays where it is.
  const end = 4 + bytes.readUInt16BE(4)
  return Buffer.concat([
    bytes.subarray(0, end),
    Buffer.from(exif.replaceAll(' ', ''), 'hex'),
    bytes.subarray(end),
  ])
}
