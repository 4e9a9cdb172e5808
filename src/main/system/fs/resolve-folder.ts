import { realpath, stat } from 'node:fs/promises'
import { CommandError, errorMessage } from '#contract/errors'
import { unlessMissing } from '../errors'

/** The real path of a folder that the user has named. */
export async function resolveFolder(folder: string): Promise<string> {
  const root = await unlessMissing(realpath(folder)).catch((error: unknown) => {
    throw new CommandError('internal', errorMessage(error))
  })
  if (!root) throw new CommandError('folder-missing', folder)
  if (!(await stat(root)).isDirectory()) throw new CommandError('not-a-folder', folder)
  return root
}
