import { mkdir } from 'node:fs/promises'
import path from 'node:path'
import { errorCode } from '../errors'

/** Makes a folder and its parents. Node's recursive `mkdir` reports a full or read-only disk as `ENOENT`. */
export async function makeFolders(folder: string, mode?: number): Promise<void> {
  try {
    await mkdir(folder, { recursive: true, mode })
  } catch (error) {
    if (errorCode(error) !== 'ENOENT' || folder === path.dirname(folder)) throw error
    await makeFolders(path.dirname(folder), mode)
    await mkdir(folder, { mode })
  }
}
