import { isAscii, isUtf8 } from 'node:buffer'
import iconv from 'iconv-lite'
import type { SeenFile } from '#contract/results'
import { sha256 } from '../../system/storage/blobs'

/** The encodings that have been named for a file. Nothing is guessed. */
export interface Encodings {
  /** Named for this reading, so only a byte order mark comes before it. */
  chosen?: string
  /** The file as the model last saw it, with the encoding that it gave to `Read`. */
  seen?: SeenFile
  /** `files.encoding`. It counts only for text that is not UTF-8. */
  project?: string
}

/** How a file stores its text. */
interface TextFormat {
  /** A name that iconv-lite knows. */
  encoding: string
  bom: boolean
  /** `unknown`: the text is not UTF-8 and nobody has named its encoding, so it is read as damaged UTF-8. */
  source: 'content' | 'named' | 'project' | 'unknown'
}

export interface DecodedText extends TextFormat {
  bytes: Buffer
  /** Without the byte order mark, and with the file's own line endings. */
  text: string
  /** False where `text` has replacement characters in place of bytes that could not be decoded. */
  lossless: boolean
}

export const EMPTY_TEXT: DecodedText = {
  encoding: 'utf-8',
  bom: false,
  source: 'content',
  bytes: Buffer.alloc(0),
  text: '',
  lossless: true,
}
export const REPLACEMENT = '\ufffd'

const SNIFFED_BYTES = 8192
/** UTF-32 LE comes first because its mark starts with that of UTF-16 LE. */
const MARKS = [
  ['fffe0000', 'utf-32le'],
  ['0000feff', 'utf-32be'],
  ['efbbbf', 'utf-8'],
  ['fffe', 'utf-16le'],
  ['feff', 'utf-16be'],
] as const
/** Leaves out what logs and old sources do hold: bell to carriage return, end-of-file and escape. */
// oxlint-disable-next-line no-control-regex -- Binary files are told by their control characters.
const CONTROLS = /[\x01-\x06\x0e-\x19\x1c-\x1f]/g

/** `null` for binary content. */
export function decodeText(bytes: Buffer, encodings: Encodings = {}): DecodedText | null {
  const format = chooseFormat(bytes, encodings)
  if (!format) return null
  const text = iconv.decode(bytes, format.encoding, { stripBOM: format.bom })
  const lossless =
    !text.includes(REPLACEMENT) || iconv.encode(text, format.encoding, { addBOM: format.bom }).equals(bytes)
  return { ...format, bytes, text, lossless }
}

/** `null` for binary content. With `isStart`, the bytes may end in the middle of a character. */
export function chooseFormat(
  bytes: Buffer,
  { chosen, seen, project }: Encodings,
  isStart = false,
): TextFormat | null {
  const start = bytes.subarray(0, SNIFFED_BYTES)
  const cuts = isStart ? [0, 1, 2, 3] : [0]
  const isPlain = !start.includes(0) && cuts.some((cut) => isUtf8(bytes.subarray(0, bytes.length - cut)))
  // A file that has since been converted to UTF-8 no longer has the encoding that was named for it.
  const isKept = seen?.encoding && (!isPlain || isAscii(bytes) || sha256(bytes) === seen.hash)
  const named = chosen ?? (isKept ? seen.encoding : undefined)
  const marked = MARKS.find(([mark]) => start.toString('hex', 0, 4).startsWith(mark))?.[1]

  let format: TextFormat = { encoding: 'utf-8', bom: false, source: isPlain ? 'content' : 'unknown' }
  if (marked) format = { encoding: marked, bom: true, source: 'content' }
  else if (named) format = { encoding: named, bom: false, source: 'named' }
  else if (project && !isPlain) format = { encoding: project, bom: false, source: 'project' }

  const text = iconv.decode(start, format.encoding)
  const controls = isPlain || marked ? 0 : (text.match(CONTROLS)?.length ?? 0)
  const isBinary =
    text.includes('\0') || text.startsWith('%PDF-') || controls > Math.max(1, start.length / 50)
  return isBinary ? null : format
}

/** Decodes a file that is too big to hold, without its byte order mark. */
export async function* decodeChunks(
  chunks: AsyncIterable<Buffer>,
  { encoding, bom }: TextFormat,
): AsyncGenerator<string> {
  const decoder = iconv.getDecoder(encoding, { stripBOM: bom })
  for await (const chunk of chunks) yield decoder.write(chunk)
  yield decoder.end() ?? ''
}

/** The encoding to keep for later edits of the file. */
export function namedEncoding({ encoding, source }: TextFormat): string | undefined {
  return source === 'named' ? encoding : undefined
}

/** Tells the model why a file's text has replacement characters, and what to do about them. */
export function explainUndecoded({ encoding, source }: Pick<TextFormat, 'encoding' | 'source'>): string {
  const cause =
    source === 'unknown'
      ? 'This file is not valid UTF-8 and no encoding is named for it'
      : `This file is not valid ${encoding}: it is damaged or has another encoding`
  return (
    `${cause}, so ${REPLACEMENT} stands for bytes that could not be decoded. Read it with encoding set, such as ` +
    '"gbk", "big5", "shift_jis", "euc-kr" or "windows-1252", and check that the text makes sense. ' +
    'The user can set files.encoding in the settings for the whole project.'
  )
}

const BINARIES: [string, RegExp][] = [
  ['a ZIP archive (also the form of docx, xlsx and jar files)', /^504b0304/],
  ['a PDF document', /^255044462d/],
  ['a gzip archive', /^1f8b/],
  ['an SQLite database', /^53514c69746520666f726d/],
  ['a WebAssembly module', /^0061736d/],
  ['a compiled program', /^(?:7f454c46|4d5a|c[ef]faedfe|cafebabe)/],
]

export function describeBinary(bytes: Buffer): string {
  const start = bytes.toString('hex', 0, 16)
  return BINARIES.find(([, signature]) => signature.test(start))?.[0] ?? 'a binary file'
}

/** Windows code pages get the names that ripgrep knows. iconv-lite would guess the byte order of the last two. */
const ALIASES = new Map([
  ['utf8', 'utf-8'],
  ['cp65001', 'utf-8'],
  ['cp932', 'shift_jis'],
  ['shiftjis', 'shift_jis'],
  ['cp936', 'gbk'],
  ['gb2312', 'gbk'],
  ['cp949', 'euc-kr'],
  ['euckr', 'euc-kr'],
  ['eucjp', 'euc-jp'],
  ['cp950', 'big5'],
  ['utf16le', 'utf-16le'],
  ['utf16be', 'utf-16be'],
  ['utf16', 'utf-16le'],
  ['utf32', 'utf-32le'],
])
/** iconv-lite knows these too, but they do not store one character after another. */
const NOT_CHARACTER_SETS = /^(base64|hex|.*utf7.*)$/

/** The usual name of an encoding, or `undefined` where there is no such encoding. */
export function findEncoding(written: string): string | undefined {
  const name = written.trim().toLowerCase()
  const letters = name.replace(/[^a-z\d]/g, '')
  const isKnown = /^[\w .:-]+$/.test(name) && !NOT_CHARACTER_SETS.test(letters) && iconv.encodingExists(name)
  return ALIASES.get(letters) ?? (isKnown ? name : undefined)
}

export function requireEncoding(written: string): string {
  const name = findEncoding(written)
  if (name) return name
  throw new Error(
    `${JSON.stringify(written)} is not a known encoding. Use a name such as utf-8, gbk, gb18030, big5, ` +
      'shift_jis, euc-kr, windows-1251, windows-1252 or utf-16le.',
  )
}

/** The name that browsers and ripgrep have for an encoding, if they have one. */
export function findWebEncoding(label: string): string | undefined {
  try {
    const { encoding } = new TextDecoder(label)
    // The standard reads both alike, and Node does not.
    return encoding === 'gbk' ? 'gb18030' : encoding
  } catch {
    return undefined
  }
}
