import { lstat, mkdtemp, realpath } from 'node:fs/promises'
import os from 'node:os'
import path from 'node:path'
import { isInside } from '../../system/paths'
import type { TemporaryFolders } from '../sandbox/temporary-folders'
import { removeLinks } from './machine-tmp'
import { findMachineTmp, ScratchSpace, SLASH_TMP } from './scratch-space'

/** The path of a Unix socket has at most 104 bytes, and programs put theirs in folders of their own. */
const MAX_BASE_LENGTH = 24

/** Best first. On Linux, a folder under `/tmp` would need a mount point inside itself. */
function baseFolders(): string[] {
  const usual = os.tmpdir()
  if (process.platform === 'win32') return [usual]
  const isFit = usual.length <= MAX_BASE_LENGTH && !isInside(SLASH_TMP, usual)
  return [...(isFit ? [usual] : []), ...(process.platform === 'linux' ? ['/var/tmp'] : []), SLASH_TMP, usual]
}

/** The system may clear out old folders, and another user could then make one of the same name. */
async function isOwnFolder(folder: string): Promise<boolean> {
  const entry = await lstat(folder).catch(() => null)
  return entry?.isDirectory() === true && entry.uid === (process.getuid?.() ?? entry.uid)
}

/** The scratch spaces of one engine's sessions. They last until the engine closes, also for a closed session. */
export class ScratchSpaces {
  readonly #folders: TemporaryFolders
  readonly #spaces = new Map<string, ScratchSpace>()
  #parent: string | null = null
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
    if (!this.#parent || !(await isOwnFolder(this.#parent))) this.#parent = await this.#makeParent()
    const folder = await realpath(await mkdtemp(path.join(this.#parent, 's')))
    const space = new ScratchSpace(folder, await findMachineTmp())
    this.#spaces.set(sessionId, space)
    return space
  }

  async #makeParent(): Promise<string> {
    for (const base of baseFolders()) {
      const parent = await this.#folders.makeScratchParent(base).catch(() => null)
      if (parent) return parent
    }
    throw new Error('No temporary folder can be written.')
  }
}
