import type { Stats } from 'node:fs'
import { lstat, open, readFile, unlink, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorCode, unlessMissing } from '../../system/errors'
import { Locks } from '../../system/fs/locks'
import { makeFolders } from '../../system/fs/make-folders'
import { PRIVATE_FILE_MODE } from '../../system/fs/private-files'
import { swapIn } from '../../system/fs/atomic-write'
import { temporaryFileIn } from '../../system/fs/temporary-files'
import { deleteVersion, FileChanged, renameOver, renameToNew, type VersionCheck } from './guarded-rename'
import { spareOf } from '../../system/fs/crash-recovery'

export { FileChanged }

/** The file may be writable all the same: its folder is not, it has another owner, or it is a mount. */
const CANNOT_SWAP = new Set(['EACCES', 'EPERM', 'EBUSY', 'EXDEV', 'EINVAL', 'ENOTSUP'])

/** An undo writes all the names of a file with hard links at once. */
const inodes = new Locks()

function holding(content: Buffer): VersionCheck {
  return async (file) => {
    const stats = await unlessMissing(lstat(file))
    if (!stats?.isFile() || stats.size !== content.length) return false
    return (await unlessMissing(readFile(file)))?.equals(content) === true
  }
}

/** Makes the parent folders too. The file appears whole, and never over one that has just appeared. */
export async function createFile(file: string, bytes: Buffer): Promise<void> {
  await makeFolders(path.dirname(file))
  const temporary = temporaryFileIn(path.dirname(file))
  try {
    await writeFile(temporary, bytes, { flag: 'wx' })
    await renameToNew(temporary, file)
  } finally {
    await unlink(temporary).catch(() => undefined)
  }
}

/** Changes a file's content and keeps its mode, owner and hard links. It replaces nothing but `before`. */
export async function replaceFile(file: string, stats: Stats, before: Buffer, after: Buffer): Promise<void> {
  if (stats.nlink > 1) return inodes.hold([`${stats.ino}`], () => writeInPlace(file, before, after))
  try {
    await swapIn(file, after, stats, (temporary) =>
      renameOver(temporary, file, holding(before), holding(after)),
    )
  } catch (error) {
    if (!CANNOT_SWAP.has(errorCode(error) ?? '')) throw error
    await writeInPlace(file, before, after)
  }
}

/** Deletes nothing but `before`. */
export function deleteFile(file: string, before: Buffer): Promise<void> {
  return deleteVersion(file, holding(before))
}

/** A kill can tear this write, so the next start needs a spare to mend the file from. */
async function writeInPlace(file: string, before: Buffer, after: Buffer): Promise<void> {
  const spare = temporaryFileIn(path.dirname(file))
  try {
    await writeFile(spare, spareOf(file, before, after), { flag: 'wx', mode: PRIVATE_FILE_MODE }).catch(
      (error: unknown) => {
        if (!CANNOT_SWAP.has(errorCode(error) ?? '')) throw error
      },
    )
    if (await holding(before)(file)) await overwrite(file, before, after)
    else if (!(await holding(after)(file))) throw new FileChanged(file)
  } finally {
    await unlink(spare).catch(() => undefined)
  }
}

async function overwrite(file: string, before: Buffer, after: Buffer): Promise<void> {
  const handle = await open(file, 'r+')
  try {
    await handle.writeFile(after)
    await handle.truncate(after.length)
  } catch (error) {
    // Nothing was truncated yet, so the old content still has its space on a full disk.
    await writeFile(file, before, { flag: 'r+' })
    await handle.truncate(before.length)
    throw error
  } finally {
    await handle.close()
  }
}
