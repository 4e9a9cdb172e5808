import { createHash, subtle } from 'node:crypto'
import { readFile, rename, rm, stat, utimes, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from './errors'
import { makePrivateFolder, PRIVATE_FILE_MODE, writePrivateFile } from './private-files'
import { temporaryFileIn } from './temporary-files'

/** The folder among the blobs that is never swept. */
export const PERMANENT = 'permanent'

/** More than this is hashed off the main thread. */
const QUICK_HASH_BYTES = 256 * 1024

export function hashOf(content: Buffer | string): string {
  return createHash('sha256').update(content).digest('hex')
}

async function hashAside(content: Buffer): Promise<string> {
  if (content.length <= QUICK_HASH_BYTES) return hashOf(content)
  return Buffer.from(await subtle.digest('SHA-256', content)).toString('hex')
}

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

  /** For what a conversation cannot do without, such as its images. */
  async putPermanent(content: Buffer): Promise<string> {
    const hash = await hashAside(content)
    const file = this.#permanentFile(hash)
    if (!(await unlessMissing(stat(file)))) await writePrivateFile(file, content)
    return hash
  }

  /** `null` when the blob has expired or is damaged. */
  async get(hash: string): Promise<Buffer | null> {
    if (!/^[0-9a-f]{64}$/.test(hash)) return null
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
