import { existsSync, readFileSync, statSync, utimesSync } from 'node:fs'
import path from 'node:path'
import { inflateSync } from 'node:zlib'
import { applyDelta, blobFile, deltaFile, MAX_DEPTH, parseDelta } from './blob-format'
import { sha256 } from './blobs'
import type { StoreFolders } from './store-sweep'

interface Copy {
  content: Buffer
  /** The bytes of each file that the content was put together from. */
  files: Map<string, Buffer>
}

function attempt<Value>(work: () => Value): Value | null {
  try {
    return work()
  } catch {
    return null
  }
}

/** Most files that are asked for are missing, and an exception for each would slow a first scan. */
function readIfThere(file: string): Buffer | null {
  return existsSync(file) ? attempt(() => readFileSync(file)) : null
}

function readWhole(file: string): Copy | null {
  const content = readIfThere(file)
  return content && { content, files: new Map([[file, content]]) }
}

function readBlob(folder: string, hash: string, depth = 0): Copy | null {
  const whole = readWhole(blobFile(folder, hash))
  if (whole) return whole
  const file = deltaFile(folder, hash)
  const bytes = readIfThere(file)
  const delta = bytes && parseDelta(bytes)
  const base = delta && depth < MAX_DEPTH ? readBlob(folder, delta.base, depth + 1) : null
  if (!bytes || !delta || !base) return null
  const content = attempt(() => applyDelta(base.content, inflateSync(delta.compressed), delta.length))
  return content && { content, files: base.files.set(file, bytes) }
}

/**
 * The blobs and single snapshot files that a scanner relies on. They are not flushed to disk, so each is
 * read before it is trusted, and again when it has been modified. For threads only.
 */
export class CheckedCopies {
  readonly #checked = new Map<string, { digest: string; mtimeMs: number }>()

  constructor(private readonly folders: StoreFolders) {}

  /** False where a file that is relied on has been removed or damaged. */
  get isIntact(): boolean {
    for (const [file, checked] of this.#checked) {
      const mtimeMs = attempt(() => statSync(file).mtimeMs)
      if (mtimeMs === checked.mtimeMs) continue
      if (mtimeMs === null || attempt(() => sha256(readFileSync(file))) !== checked.digest) return false
      checked.mtimeMs = mtimeMs
    }
    return true
  }

  forgetAll(): void {
    this.#checked.clear()
  }

  /** Says whether the file was relied on. */
  forget(file: string): boolean {
    return this.#checked.delete(file)
  }

  read(hash: string): Buffer | null {
    return this.#find(hash)?.content ?? null
  }

  /** False where there is no good copy. */
  relyOn(hash: string): boolean {
    const copy = this.#find(hash)
    if (!copy) return false
    return [...copy.files].every(([file, bytes]) =>
      this.relyOnFile(file, bytes === copy.content ? hash : sha256(bytes)),
    )
  }

  /** Also marks the file as used, so that the sweep keeps it. `digest` is the hash of its bytes. */
  relyOnFile(file: string, digest: string): boolean {
    attempt(() => utimesSync(file, new Date(), new Date()))
    const mtimeMs = attempt(() => statSync(file).mtimeMs)
    if (mtimeMs !== null) this.#checked.set(file, { digest, mtimeMs })
    return mtimeMs !== null
  }

  #find(hash: string): Copy | null {
    const { snapshotFolder, blobFolder } = this.folders
    const ifGood = (copy: Copy | null): Copy | null => (copy && sha256(copy.content) === hash ? copy : null)
    return ifGood(readWhole(path.join(snapshotFolder, hash))) ?? ifGood(readBlob(blobFolder, hash))
  }
}
