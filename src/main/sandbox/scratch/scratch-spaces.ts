import { isOwnFolder, type TemporaryFolders } from './temporary-folders'
import { removeLinks } from './machine-tmp'
import { findMachineTmp, ScratchSpace } from './scratch-space'

/** The scratch spaces of one engine's sessions. They last until the engine closes, also for a closed session. */
export class ScratchSpaces {
  readonly #folders: TemporaryFolders
  readonly #spaces = new Map<string, ScratchSpace>()
  #latest: Promise<unknown> = Promise.resolve()
  #isClosed = false

  constructor(folders: TemporaryFolders) {
    this.#folders = folders
  }

  /** `null` where no folder can be made. A full disk must not keep commands from running. */
  open(sessionId: string): Promise<ScratchSpace | null> {
    const opened = this.#latest.then(() => this.#open(sessionId)).catch(() => null)
    this.#latest = opened
    return opened
  }

  async close(): Promise<void> {
    this.#isClosed = true
    await this.#latest
    await Promise.allSettled([...this.#spaces.values()].map((space) => removeLinks(space)))
  }

  async #open(sessionId: string): Promise<ScratchSpace | null> {
    const earlier = this.#spaces.get(sessionId)
    if (earlier && (await isOwnFolder(earlier.folder))) return earlier
    if (this.#isClosed) return null
    const space = new ScratchSpace(await this.#folders.makeScratch(), await findMachineTmp())
    this.#spaces.set(sessionId, space)
    return space
  }
}
