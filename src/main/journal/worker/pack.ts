import { closeSync, fstatSync, fsyncSync, openSync, renameSync, rmSync, writeFileSync } from 'node:fs'
import { PRIVATE_FILE_MODE } from '../../system/fs/private-files'
import { readAt } from './small-files'

/** A pack is this line, the contents, a record for each in the order of their hashes, and their count. */
const HEADER = Buffer.from('coppice-pack 1\n')
const HASH_BYTES = 32
/** A hash, an offset and a length. Numbers take four bytes, the highest first. */
const RECORD_BYTES = HASH_BYTES + 8
const FLUSH_BYTES = 1024 * 1024

/** Many contents in one file that never changes. A file each would take ten times as long to write. */
export class Pack {
  readonly #index: Buffer
  #descriptor: number | undefined

  /** Throws for a pack that is damaged or of another version. */
  constructor(readonly file: string) {
    const descriptor = openSync(file, 'r')
    try {
      const end = fstatSync(descriptor).size - 4
      if (!readAt(descriptor, 0, HEADER.length).equals(HEADER)) throw new Error(`${file} is not a pack.`)
      const length = readAt(descriptor, end, 4).readUInt32BE() * RECORD_BYTES
      if (length > end - HEADER.length) throw new Error(`${file} is damaged.`)
      this.#index = readAt(descriptor, end - length, length)
    } finally {
      closeSync(descriptor)
    }
  }

  has(hash: Buffer): boolean {
    return this.#find(hash) >= 0
  }

  /** An open pack stays readable if it is swept while a command runs. */
  open(): number {
    return (this.#descriptor ??= openSync(this.file, 'r'))
  }

  read(hash: Buffer): Buffer | null {
    const record = this.#find(hash)
    if (record < 0) return null
    const at = record + HASH_BYTES
    return readAt(this.open(), this.#index.readUInt32BE(at), this.#index.readUInt32BE(at + 4))
  }

  close(): void {
    if (this.#descriptor !== undefined) closeSync(this.#descriptor)
    this.#descriptor = undefined
  }

  #find(hash: Buffer): number {
    const start = hash.readUInt32BE()
    let low = 0
    let high = this.#index.length / RECORD_BYTES
    while (low < high) {
      const middle = (low + high) >>> 1
      const record = middle * RECORD_BYTES
      const order =
        start - this.#index.readUInt32BE(record) || hash.compare(this.#index, record, record + HASH_BYTES)
      if (order === 0) return record
      if (order < 0) high = middle
      else low = middle + 1
    }
    return -1
  }
}

export class PackWriter {
  readonly #descriptor: number
  readonly #places = new Map<string, [offset: number, length: number]>()
  #unwritten: Buffer[] = [HEADER]
  #flushedBytes = 0
  #isOpen = true
  bytes = HEADER.length

  constructor(private readonly temporary: string) {
    this.#descriptor = openSync(temporary, 'w', PRIVATE_FILE_MODE)
  }

  has(hash: string): boolean {
    return this.#places.has(hash)
  }

  add(hash: string, content: Buffer): void {
    this.#places.set(hash, [this.bytes, content.length])
    this.#unwritten.push(content)
    this.bytes += content.length
    if (this.bytes - this.#flushedBytes > FLUSH_BYTES) this.#flush()
  }

  finish(file: string): Pack {
    const index = Buffer.alloc(this.#places.size * RECORD_BYTES + 4)
    let at = 0
    const places = [...this.#places].sort(([one], [other]) => (one < other ? -1 : 1))
    for (const [hash, [offset, length]] of places) {
      at += index.write(hash, at, 'hex')
      at = index.writeUInt32BE(length, index.writeUInt32BE(offset, at))
    }
    index.writeUInt32BE(this.#places.size, at)
    this.#unwritten.push(index)
    this.#flush()
    // A pack is trusted without being read, so the data must be on disk before the rename.
    fsyncSync(this.#descriptor)
    this.#close()
    renameSync(this.temporary, file)
    return new Pack(file)
  }

  discard(): void {
    this.#close()
    rmSync(this.temporary, { force: true })
  }

  #flush(): void {
    writeFileSync(this.#descriptor, Buffer.concat(this.#unwritten))
    this.#unwritten = []
    this.#flushedBytes = this.bytes
  }

  #close(): void {
    if (this.#isOpen) closeSync(this.#descriptor)
    this.#isOpen = false
  }
}
