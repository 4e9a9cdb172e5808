import type { ImagePart } from '#contract/messages'

const IMAGES: [ImagePart['mediaType'], RegExp][] = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
]

const BINARIES: [string, RegExp][] = [
  ['a PDF document', /^255044462d/],
  ['a ZIP archive (also the form of docx, xlsx and jar files)', /^504b0304/],
  ['a gzip archive', /^1f8b/],
  ['an SQLite database', /^53514c69746520666f726d/],
  ['a WebAssembly module', /^0061736d/],
  ['a compiled program', /^(?:7f454c46|4d5a|c[ef]faedfe|cafebabe)/],
]

/** Goes by the first bytes, since providers reject an image whose name lies about its type. */
export function imageTypeOf(bytes: Buffer): ImagePart['mediaType'] | undefined {
  return bySignature(IMAGES, bytes)
}

export function describeBinary(bytes: Buffer): string {
  return bySignature(BINARIES, bytes) ?? 'a binary file'
}

function bySignature<Name>(table: [Name, RegExp][], bytes: Buffer): Name | undefined {
  const start = bytes.toString('hex', 0, 16)
  return table.find(([, signature]) => signature.test(start))?.[0]
}
