import { constants, type Stats } from 'node:fs'
import { access, open, readdir, readlink, stat } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { isInside, shownPath } from '../system/paths'
import { explaining } from './file-errors'
import { nearNames } from './near-names'
import { absolutePath, realPath } from './real-path'
import { createFile, replaceFile } from './replace-file'

/** The largest file that is held whole: to edit it, to overwrite it, or to show its diff. */
export const MAX_EDIT_BYTES = 5 * 1024 * 1024

const CHUNK_BYTES = 256 * 1024

export interface FileInfo {
  kind: 'file' | 'folder' | 'named pipe' | 'socket' | 'device'
  size: number
}

export interface FolderEntry {
  name: string
  kind: 'file' | 'folder' | 'link' | 'special'
}

/** The files that a session reaches. All but `resolve` take real paths, and errors are worded for the model. */
export class WorkspaceFiles {
  readonly #root: string

  constructor(root: string) {
    this.#root = root
  }

  /** The real path for an absolute, relative or `~/` path, whether or not anything is there yet. */
  async resolve(spelled: string): Promise<string> {
    if (spelled.includes('\0')) throw new Error('The path holds a NUL character. Send it without one.')
    const absolute = absolutePath(this.#root, spelled)
    // Merely looking at a Windows share signs in to its host, and that would come before any approval.
    if (absolute.startsWith('\\\\') && !isInside(path.parse(this.#root).root, absolute)) {
      throw new Error(`${spelled} is a network or device path. Ask the user to map it to a drive letter.`)
    }
    return explaining(`open ${spelled}`, realPath(absolute))
  }

  /** The absolute path before any link is followed. A rule can name either end of a link. */
  spelling(spelled: string): string {
    return absolutePath(this.#root, spelled)
  }

  /** An approval is for one real path, and a link may be put on the way to it while the user decides. */
  async confirm(spelled: string, real: string): Promise<void> {
    if ((await this.resolve(spelled)) === real) return
    throw new Error(`${spelled} now leads to another place than when the call was made. Make the call again.`)
  }

  /** `null` where nothing is there. */
  async info(file: string): Promise<FileInfo | null> {
    const stats = await this.#explaining('open', file, unlessMissing(stat(file)))
    return stats && { kind: kindOf(stats), size: stats.size }
  }

  /** At most `maxBytes` from the start of a regular file. */
  read(file: string, maxBytes: number): Promise<Buffer> {
    return this.#explaining('read', file, readStart(file, maxBytes))
  }

  /** A whole regular file in pieces. It is closed when the loop over them ends. */
  chunks(file: string, signal: AbortSignal): AsyncGenerator<Buffer> {
    return readChunks(file, signal)
  }

  /** Swapping in a new file would succeed on a read-only one, so the mode is checked too. */
  async requireWritable(file: string): Promise<void> {
    const { mode } = await this.#explaining('write', file, stat(file))
    if ((mode & 0o222) === 0) {
      const name = shownPath(this.#root, file)
      throw new Error(
        `${name} is read-only. If it is meant to change, ask the user or make it writable first.`,
      )
    }
    await this.#explaining('write', file, access(file, constants.W_OK))
  }

  /** Replaces the content `before` with `after`, or creates the file and its folders where that is `null`. */
  async write(file: string, before: Buffer | null, after: Buffer): Promise<void> {
    if (!before && isInside(this.#root, file) && !(await this.info(this.#root))) {
      throw new Error(
        `The project folder ${this.#root} has been moved or deleted, so nothing was written. Tell the user.`,
      )
    }
    const writing = before
      ? stat(file).then((stats) => replaceFile(file, stats, before, after))
      : createFile(file, after)
    await this.#explaining('write', file, writing)
  }

  async list(folder: string): Promise<FolderEntry[]> {
    const entries = await this.#explaining('list', folder, readdir(folder, { withFileTypes: true }))
    return entries.map((entry): FolderEntry => {
      if (entry.isSymbolicLink()) return { name: entry.name, kind: 'link' }
      return { name: entry.name, kind: entry.isDirectory() ? 'folder' : entry.isFile() ? 'file' : 'special' }
    })
  }

  /** What a symbolic link says, without following it. */
  linkTarget(link: string): Promise<string> {
    return this.#explaining('read', link, readlink(link))
  }

  /** Existing paths that differ a little from a missing one, in its first missing part. */
  async nearPaths(missing: string): Promise<string[]> {
    const folder = path.dirname(missing)
    if (folder === missing) return []
    const names = await unlessMissing(readdir(folder)).catch((): string[] => [])
    if (!names) return this.nearPaths(folder)
    return nearNames(path.basename(missing), names).map((name) => path.join(folder, name))
  }

  #explaining<Value>(verb: string, file: string, operation: Promise<Value>): Promise<Value> {
    return explaining(`${verb} ${shownPath(this.#root, file)}`, operation)
  }
}

function kindOf(stats: Stats): FileInfo['kind'] {
  if (stats.isFile()) return 'file'
  if (stats.isDirectory()) return 'folder'
  if (stats.isFIFO()) return 'named pipe'
  return stats.isSocket() ? 'socket' : 'device'
}

/** Counts what arrives, since a file may be growing, and those under /proc claim to be empty. */
export async function readStart(file: string, maxBytes: number): Promise<Buffer> {
  const chunks: Buffer[] = []
  let length = 0
  for await (const chunk of readChunks(file)) {
    chunks.push(chunk)
    length += chunk.length
    if (length >= maxBytes) break
  }
  return Buffer.concat(chunks, Math.min(length, maxBytes))
}

async function* readChunks(file: string, signal?: AbortSignal): AsyncGenerator<Buffer> {
  // Opening a named pipe would otherwise wait for a writer. Windows has no such flag and needs none.
  const handle = await open(file, constants.O_RDONLY | (constants.O_NONBLOCK ?? 0))
  try {
    if (!(await handle.stat()).isFile()) throw new Error(`${file} is not a regular file. Look at it with LS.`)
    for (;;) {
      signal?.throwIfAborted()
      const { buffer, bytesRead } = await handle.read(Buffer.allocUnsafe(CHUNK_BYTES), 0, CHUNK_BYTES, null)
      if (bytesRead === 0) return
      yield buffer.subarray(0, bytesRead)
    }
  } finally {
    await handle.close()
  }
}
