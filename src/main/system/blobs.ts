import { createHash } from 'node:crypto'
import { readFile, stat } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from './errors'
import { writePrivateFile } from './private-files'

export function hashOf(content: Buffer | string): string {
  return createHash('sha256').update(content).digest('hex')
}

/** Content stored once under its hash: images, and file versions for the change journal. */
export class BlobStore {
  readonly #folder: string

  constructor(folder: string) {
    this.#folder = folder
  }

  async put(content: Buffer): Promise<string> {
    const hash = hashOf(content)
    const file = this.#fileOf(hash)
    if (!(await unlessMissing(stat(file)))) await writePrivateFile(file, content)
    return hash
  }

  /** `null` when the blob has been deleted. */
  get(hash: string): Promise<Buffer | null> {
    return unlessMissing(readFile(this.#fileOf(hash)))
  }

  #fileOf(hash: string): string {
    return path.join(this.#folder, hash.slice(0, 2), hash.slice(2))
  }
}
