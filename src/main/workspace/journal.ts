import { stat } from 'node:fs/promises'
import type { FileState } from '#contract/entries'
import type { BlobStore } from '../system/blobs'
import { unlessMissing } from '../system/errors'
import { MAX_EDIT_BYTES, readStart } from './files'

/** Keeps a copy of the file as it is now. It throws rather than mistake "unreadable" for "absent". */
export async function captureFile(path: string, blobs: BlobStore): Promise<FileState> {
  const stats = await unlessMissing(stat(path))
  if (!stats) return null
  if (!stats.isFile() || stats.size > MAX_EDIT_BYTES) {
    throw new Error(`${path} is no longer a regular file of a size that can be recorded. Read it again.`)
  }
  return { hash: await blobs.put(await readStart(path, Infinity)), mode: stats.mode & 0o7777 }
}

export function isSameState(one: FileState, other: FileState): boolean {
  return one?.hash === other?.hash && one?.mode === other?.mode
}
