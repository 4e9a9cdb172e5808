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
