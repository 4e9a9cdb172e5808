import { createHash, subtle } from 'node:crypto'
import { constants, createReadStream } from 'node:fs'
import { chmod, copyFile, readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from './errors'
import { makePrivateFolder, PRIVATE_FILE_MODE, writePrivateFile } from './private-files'
import { type Attributes, swapIn } from './swap-in'
import { temporaryFileIn } from './temporary-files'

/** The folder among the blobs that is never swept. */
export const PERMANENT = 'permanent'

const HASH = /^[0-9a-f]{64}$/

/** More than this is hashed off the main thread. */
const QUICK_HASH_BYTES = 256 * 1024

export function hashOf(content: Buffer | string): string {
  return createHash('sha256').update(content).digest('hex')
}

async function hashAside(content: Buffer): Promise<string> {
  if (content.length <= QUICK_HASH_BYTES) return hashOf(content)
  return Buffer.from(await subtle.digest('SHA-256', content)).toString('hex')
}

/** Reads the file in pieces, so it can have any size. */
export async function hashFile(file: string): Promise<string> {
  const hash = createHash('sha256')
  const pieces: AsyncIterable<Buffer> = createReadStream(file, { highWaterMark: QUICK_HASH_BYTES })
  for await (const piece of pieces) hash.update(piece)
  return hash.digest('hex')
}

class MissingBlob extends Error {}

export function blobFile(folder: string, hash: string): string {
  return path.join(folder, hash.slice(0, 2), hash.slice(2))
}

/** A blob's modification time is when it was last used. False where it is not there. */
function markUsed(file: string): Promise<boolean> {
  const now = new Date()
  return utimes(file, now, now).then(
    () => true,
    () => false,
  )
}

/** Content stored once under its hash: images, and file versions for the change journal. */
export class BlobStore {
  readonly #folder: string
  readonly #onGrowth: ((bytes: number) => void) | undefined

  constructor(folder: string, onGrowth?: (bytes: number) => void) {
    this.#folder = folder
    this.#onGrowth = onGrowth
  }

  /** Keeps it until it expires. It does not wait for the disk: `get` notices what a power cut has torn. */
  async put(content: Buffer): Promise<string> {
    const hash = await hashAside(content)
    const file = blobFile(this.#folder, hash)
    if ((await unlessMissing(stat(file)))?.size === content.length && (await markUsed(file))) return hash

    const temporary = temporaryFileIn(path.dirname(file))
    try {
      await makePrivateFolder(path.dirname(file))
      await writeFile(temporary, content, { mode: PRIVATE_FILE_MODE })
      await rename(temporary, file)
    } catch (error) {
      await rm(temporary, { force: true })
      throw error
    }
    this.#onGrowth?.(content.length)
    return hash
  }

  /** Stores a regular file of any size without holding it in memory, as a clone where the file system can. */
  async putFile(source: string): Promise<string> {
    const temporary = temporaryFileIn(this.#folder)
    try {
      await makePrivateFolder(this.#folder)
      await copyFile(source, temporary, constants.COPYFILE_FICLONE)
      await chmod(temporary, PRIVATE_FILE_MODE)
      await markUsed(temporary)
      // The copy is hashed, since the source may change meanwhile.
      const hash = await hashFile(temporary)
      const { size } = await stat(temporary)
      const file = blobFile(this.#folder, hash)
      await makePrivateFolder(path.dirname(file))
      await rename(temporary, file)
      this.#onGrowth?.(size)
      return hash
    } finally {
      await rm(temporary, { force: true })
    }
  }

  /** The length of a blob's content, or `null` when it has expired. The content is not read. */
  async sizeOf(hash: string): Promise<number | null> {
    if (!HASH.test(hash)) return null
    return (await unlessMissing(stat(blobFile(this.#folder, hash))))?.size ?? null
  }

  /**
   * Creates or replaces `target` with a blob of any size, whole or not at all.
   * False when the blob has expired or is damaged, and `target` is then unchanged.
   */
  async restoreFile(hash: string, target: string, attributes: Attributes): Promise<boolean> {
    if ((await this.sizeOf(hash)) === null) return false
    const file = blobFile(this.#folder, hash)
    const copy = async (temporary: string): Promise<void> => {
      await copyFile(file, temporary, constants.COPYFILE_FICLONE | constants.COPYFILE_EXCL)
      await chmod(temporary, PRIVATE_FILE_MODE)
      if ((await hashFile(temporary)) !== hash) throw new MissingBlob()
    }
    try {
      await swapIn(target, copy, attributes)
    } catch (error) {
      if (error instanceof MissingBlob) return false
      throw error
    }
    await markUsed(file)
    return true
  }

  /** For what a conversation cannot do without, such as its images. */
  async putPermanent(content: Buffer): Promise<string> {
    const hash = await hashAside(content)
    const file = this.#permanentFile(hash)
    if (!(await unlessMissing(stat(file)))) await writePrivateFile(file, content)
    return hash
  }

  /** `null` when the blob has expired or is damaged. */
  async get(hash: string): Promise<Buffer | null> {
    if (!HASH.test(hash)) return null
    for (const file of [blobFile(this.#folder, hash), this.#permanentFile(hash)]) {
      const content = await unlessMissing(readFile(file))
      if (!content) continue
      if ((await hashAside(content)) === hash) return markUsed(file).then(() => content)
      // Left in place, it would keep the right content from being stored again.
      await rm(file, { force: true })
    }
    return null
  }

  #permanentFile(hash: string): string {
    return path.join(this.#folder, PERMANENT, hash)
  }
}
