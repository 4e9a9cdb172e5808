import { subtle } from 'node:crypto'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { createGzip } from 'node:zlib'
import { Header } from 'tar/header'

/** The list of a bundle's files and their hashes, in the format of `sha256sum`. */
export const MANIFEST = 'SHA256SUMS'

const TAR_BLOCK = 512

export interface BundleFile {
  /** Relative, with forward slashes. */
  name: string
  bytes: Buffer
  isProgram?: boolean
}

export type BundleKind = 'engine' | 'runtime'

/** Files that are installed together, in a folder whose name is the hash of their content. */
export interface Bundle {
  name: string
  files: BundleFile[]
}

/** Unlike `createHash`, this does not hold up the main thread. */
async function hash(bytes: Buffer): Promise<string> {
  return Buffer.from(await subtle.digest('SHA-256', bytes)).toString('hex')
}

export async function makeBundle(kind: BundleKind, files: BundleFile[]): Promise<Bundle> {
  const sorted = files.toSorted((one, other) => (one.name < other.name ? -1 : 1))
  const lines = await Promise.all(sorted.map(async ({ name, bytes }) => `${await hash(bytes)}  ${name}\n`))
  const manifest = Buffer.from(lines.join(''))
  return { name: `${kind}-${await hash(manifest)}`, files: [...sorted, { name: MANIFEST, bytes: manifest }] }
}

function* listTarBlocks(files: BundleFile[]): Generator<Buffer> {
  for (const { name, bytes, isProgram } of files) {
    const header = Buffer.alloc(TAR_BLOCK)
    const mode = isProgram ? 0o700 : 0o600
    new Header({ path: name, type: 'File', size: bytes.length, mode }).encode(header)
    yield* [header, bytes, Buffer.alloc((TAR_BLOCK - (bytes.length % TAR_BLOCK)) % TAR_BLOCK)]
  }
  yield Buffer.alloc(2 * TAR_BLOCK)
}

/** A `.tar.gz`. The fastest level takes a third of the time, for a fifth more bytes. */
export function packBundle({ files }: Bundle): Promise<Buffer> {
  return buffer(Readable.from(listTarBlocks(files)).pipe(createGzip({ level: 1, chunkSize: 1024 * 1024 })))
}
