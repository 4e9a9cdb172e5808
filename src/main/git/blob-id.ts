import { createHash } from 'node:crypto'

const SHA1_DIGITS = 40

/** Whether these very bytes are what git stores under `id`. */
export function isBlob(content: Buffer, id: string): boolean {
  const hash = createHash(id.length === SHA1_DIGITS ? 'sha1' : 'sha256')
  return hash.update(`blob ${content.length}\0`).update(content).digest('hex') === id
}

/** The same, where git may have converted the line endings on the way to the disk. */
export function isCheckedOutBlob(content: Buffer, id: string): boolean {
  return (
    isBlob(content, id) ||
    isBlob(Buffer.from(content.toString('latin1').replaceAll('\r\n', '\n'), 'latin1'), id)
  )
}
