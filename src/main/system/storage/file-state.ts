import { lstat, readlink } from 'node:fs/promises'
import type { FileState } from '#contract/journal'
import { type BlobStore, hashFile, sha256 } from './blobs'
import { unlessMissing } from '../errors'
import { readStart } from '../fs/read'

/** Larger files are streamed, and are neither shown nor merged. */
export const MAX_RECORDED_BYTES = 20 * 1024 * 1024

export const PERMISSION_BITS = 0o7777

export interface Version {
  state: FileState
  /** A file's bytes or a link's target. A large file has none. */
  content: Buffer | null
}

/** What is at a path now, links not followed. It throws rather than mistake "unreadable" for "absent". */
export async function readVersion(path: string): Promise<Version> {
  const stats = await unlessMissing(lstat(path))
  if (!stats) return { state: null, content: null }

  const mode = stats.mode & PERMISSION_BITS
  if (stats.isDirectory()) return { state: { kind: 'folder', mode }, content: null }
  if (stats.isSymbolicLink()) {
    const content = await readlink(path, 'buffer')
    return { state: { kind: 'link', hash: sha256(content) }, content }
  }
  if (!stats.isFile()) throw new Error(`${path} is not a regular file.`)
  if (stats.size > MAX_RECORDED_BYTES)
    return { state: { kind: 'file', hash: await hashFile(path), mode }, content: null }
  const content = await readStart(path, Infinity)
  return { state: { kind: 'file', hash: sha256(content), mode }, content }
}

/** Keeps a copy of what is at a path now. */
export async function captureState(path: string, blobs: BlobStore): Promise<FileState> {
  const { state, content } = await readVersion(path)
  if (content) await blobs.put(content, path)
  else if (state?.kind === 'file' && (await blobs.readSize(state.hash)) === null)
    return { ...state, hash: await blobs.putFile(path) }
  return state
}
