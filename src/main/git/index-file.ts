const HEADER_BYTES = 12
/** Times, device, inode, mode, owner, group and size. */
export const STAT_BYTES = 40
const EXTENDED_FLAG = 0x4000
const LENGTH_MASK = 0xfff

/** A path, with a character for each byte so that it sorts as the index does, and where its entry starts. */
export type IndexedPath = [name: string, offset: number]

/**
 * Reads a git index of version 2 to 4 for those who must run no git. Throws where it is damaged, or
 * `hashBytes` is not its own.
 */
export function pathsInIndex(index: Buffer, hashBytes: number, most = Infinity): IndexedPath[] {
  const version = index.readUInt32BE(4)
  if (index.toString('latin1', 0, 4) !== 'DIRC' || version < 2 || version > 4) {
    throw new Error('This is not a git index.')
  }
  const paths: IndexedPath[] = []
  let start = HEADER_BYTES
  for (let left = Math.min(most, index.readUInt32BE(8)); left > 0; left--) {
    let at = start + STAT_BYTES + hashBytes
    const flags = index.readUInt16BE(at)
    at += flags & EXTENDED_FLAG ? 4 : 2
    let shared = ''
    if (version === 4) {
      // A name begins with how much to take off the end of the one before.
      let dropped = -1
      let byte: number
      do {
        byte = index.readUInt8(at++)
        dropped = (dropped + 1) * 128 + (byte & 127)
      } while (byte & 128)
      const last = paths.at(-1)?.[0] ?? ''
      shared = last.slice(0, last.length - dropped)
    }
    const end = index.indexOf(0, at)
    const name = shared + index.toString('latin1', at, end)
    if (end < 0 || Math.min(name.length, LENGTH_MASK) !== (flags & LENGTH_MASK)) {
      throw new Error('The git index is damaged.')
    }
    paths.push([name, start])
    start = version === 4 ? end + 1 : start + ((end - start + 8) & ~7)
  }
  return paths
}
