import { isUtf8 } from 'node:buffer'
import { StringDecoder } from 'node:string_decoder'

/** How a file stores its text. */
export interface TextFormat {
  /** A name that iconv-lite knows. */
  encoding: string
  bom: boolean
}

export interface DecodedText extends TextFormat {
  /** Without the byte order mark, and with the file's own line endings. */
  text: string
  /** Whether encoding `text` gives back the very same bytes. Only then is it safe to edit. */
  lossless: boolean
}

export const PLAIN_UTF8: TextFormat = { encoding: 'utf-8', bom: false }

const BOM = '\ufeff'
const SNIFFED_BYTES = 8192
/** UTF-32 LE comes first because its mark starts with that of UTF-16 LE. */
const MARKS = [
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['efbbbf', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
] as const

/** `null` for binary content. */
export async function decodeText(bytes: Buffer): Promise<DecodedText | null> {
  const format = await detectFormat(bytes)
  if (!format) return null
  const { decode, encode } = await codecOf(format.encoding)
  const text = decode(bytes)
  const lossless = format.encoding === 'utf-8' ? isUtf8(bytes) : encode(text).equals(bytes)
  return { ...format, text: format.bom ? text.slice(BOM.length) : text, lossless }
}

/** The format of a file from its first bytes, which may end in the middle of a character. */
export function detectFormatOfStart(start: Buffer): Promise<TextFormat | null> {
  for (let cut = 0; cut < 4; cut++) {
    const whole = start.subarray(0, start.length - cut)
    if (isUtf8(whole) && (cut === 0 || whole.length >= SNIFFED_BYTES)) return detectFormat(whole)
  }
  return detectFormat(start)
}

async function detectFormat(bytes: Buffer): Promise<TextFormat | null> {
  const start = bytes.subarray(0, SNIFFED_BYTES)
  const marked = MARKS.find(([mark]) => start.toString('hex', 0, 4).startsWith(mark))?.[1]
  if (marked) {
    const text = (await codecOf(marked)).decode(start)
    return text.includes('\0') ? null : { encoding: marked, bom: true }
  }
  if (start.includes(0)) return unmarkedUtf16(start)
  if (start.toString('latin1', 0, 5) === '%PDF-') return null
  if (isUtf8(bytes)) return PLAIN_UTF8
  if (start.filter(isControl).length > Math.max(1, start.length / 50)) return null
  const { guessLegacyEncoding } = await import('./legacy-encodings')
  return { encoding: guessLegacyEncoding(bytes), bom: false }
}

/** Without a mark, UTF-16 is believed only where it reads as mostly ASCII with no control characters. */
function unmarkedUtf16(start: Buffer): TextFormat | null {
  if (start.length < 8 || start.length % 2 === 1) return null
  for (const encoding of ['utf-16le', 'utf-16be']) {
    const units = Array.from({ length: start.length / 2 }, (_, index) =>
      encoding === 'utf-16le' ? start.readUInt16LE(index * 2) : start.readUInt16BE(index * 2),
    )
    const ascii = units.filter((unit) => unit < 0x7f).length
    if (ascii > units.length * 0.6 && !units.some(isControl)) return { encoding, bom: false }
  }
  return null
}

/** Leaves out what logs and old sources do hold: bell to carriage return, end-of-file and escape. */
function isControl(code: number): boolean {
  return code < 7 || (code > 13 && code < 32 && code !== 26 && code !== 27)
}

/** The bytes of `text`, or the first character that the encoding cannot hold. */
export async function encodeText(text: string, format: TextFormat): Promise<Buffer | { unfit: string }> {
  const { decode, encode } = await codecOf(format.encoding)
  const marked = format.bom ? BOM + text : text
  const bytes = encode(marked)
  const back = decode(bytes)
  if (back === marked) return bytes
  let index = 0
  while (back[index] === marked[index]) index++
  return { unfit: String.fromCodePoint(marked.codePointAt(index) ?? 0xfffd) }
}

/** Decodes a file that is too big to hold, without its byte order mark. */
export async function* decodeChunks(
  chunks: AsyncIterable<Buffer>,
  format: TextFormat,
): AsyncGenerator<string> {
  const decoder =
    format.encoding === 'utf-8'
      ? new StringDecoder('utf8')
      : (await import('iconv-lite')).default.getDecoder(format.encoding, { stripBOM: false })
  let skipped = format.bom ? BOM.length : 0
  for await (const chunk of chunks) {
    yield decoder.write(chunk).slice(skipped)
    skipped = 0
  }
  yield decoder.end() ?? ''
}

interface Codec {
  decode: (bytes: Buffer) => string
  encode: (text: string) => Buffer
}

async function codecOf(encoding: string): Promise<Codec> {
  if (encoding === 'utf-8')
    return { decode: (bytes) => bytes.toString(), encode: (text) => Buffer.from(text) }
  const { default: iconv } = await import('iconv-lite')
  return {
    decode: (bytes) => iconv.decode(bytes, encoding, { stripBOM: false }),
    encode: (text) => iconv.encode(text, encoding, { addBOM: false }),
  }
}
