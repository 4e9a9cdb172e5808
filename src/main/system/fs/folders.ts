import { mkdir, realpath, stat } from 'node:fs/promises'
import path from 'node:path'
import { CommandError, errorMessage } from '#contract/errors'
import { errorCode, unlessMissing } from '../errors'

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

/** The real path of a folder that the user has named. */
export async function resolveFolder(folder: string): Promise<string> {
  const root = await unlessMissing(realpath(folder)).catch((error: unknown) => {
    throw new CommandError('internal', errorMessage(error))
  })
  if (!root) throw new CommandError('folder-missing', folder)
  if (!(await stat(root)).isDirectory()) throw new CommandError('not-a-folder', folder)
  return root
}
