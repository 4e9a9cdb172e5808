import { cp, lstat, realpath, rename, rm, rmdir } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'
import { makeFolders } from '../system/fs/make-folders'
import { foldersAbove } from '../system/fs/paths'
import { temporaryFileIn } from '../system/fs/atomic-write'

const AS_IT_IS = { verbatimSymlinks: true }

/** A file or a link, and not one that is reached through a link. */
async function isOwnFile(file: string): Promise<boolean> {
  // An unreadable file must not be recorded as absent, or going back would delete it.
  const stats = await unlessMissing(lstat(file))
  return stats !== null && !stats.isDirectory() && (await realpath(path.dirname(file))) === path.dirname(file)
}

export async function removeFile(top: string, name: string): Promise<void> {
  if (!(await isOwnFile(path.join(top, name)).catch(() => false))) return
  await rm(path.join(top, name))
  // Only an empty folder can be removed this way.
  for (const folder of foldersAbove(name).reverse())
    await rmdir(path.join(top, folder)).catch(() => undefined)
}

/** Byte for byte. A commit would lose line endings and what filters drop. */
export async function saveCopy(
  top: string,
  name: string,
  copy: string,
): Promise<{ path: string; existed: boolean }> {
  const existed = await isOwnFile(path.join(top, name))
  await rm(copy, { force: true })
  if (existed) await cp(path.join(top, name), copy, AS_IT_IS)
  return { path: name, existed }
}

export async function putCopyBack(top: string, name: string, copy: string): Promise<void> {
  const target = path.join(top, name)
  await makeFolders(path.dirname(target))
  const temporary = temporaryFileIn(path.dirname(target))
  try {
    await cp(copy, temporary, AS_IT_IS)
    await rename(temporary, target)
  } catch (error) {
    await rm(temporary, { force: true })
    throw error
  }
}
