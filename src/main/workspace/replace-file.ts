import type { Stats } from 'node:fs'
import { link, lstat, open, readFile, rename, unlink, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorCode, unlessMissing } from '../system/errors'
import { makeFolders } from '../system/make-folders'
import { PRIVATE_FILE_MODE } from '../system/private-files'
import { swapIn } from '../system/swap-in'
import { temporaryFileIn } from '../system/temporary-files'
import { spareOf } from './leftovers'

/** The file may be writable all the same: its folder is not, it has another owner, or it is a mount. */
const CANNOT_SWAP = new Set(['EACCES', 'EPERM', 'EBUSY', 'EXDEV', 'EINVAL', 'ENOTSUP'])

/** Another program saved the file after it was read. That version is left in place. */
export class FileChanged extends Error {
  constructor(file: string) {
    super(
      `${file} was saved by another program meanwhile, so nothing was written. Read it again, then retry.`,
    )
  }
}

async function holds(file: string, content: Buffer): Promise<boolean> {
  const stats = await unlessMissing(lstat(file))
  if (!stats?.isFile() || stats.size !== content.length) return false
  return (await unlessMissing(readFile(file)))?.equals(content) === true
}

/** Makes the parent folders too. The file appears whole, and never over one that has just appeared. */
export async function createFile(file: string, bytes: Buffer): Promise<void> {
  await makeFolders(path.dirname(file))
  const temporary = temporaryFileIn(path.dirname(file))
  try {
    await writeFile(temporary, bytes, { flag: 'wx' })
    await link(temporary, file).catch(async (error: unknown) => {
      // FAT and some network file systems have no hard links.
      if (await unlessMissing(lstat(file))) throw error
      await rename(temporary, file)
    })
  } finally {
    await unlink(temporary).catch(() => undefined)
  }
}

/** Changes a file's content and keeps its mode, owner and hard links. It replaces nothing but `before`. */
export async function replaceFile(file: string, stats: Stats, before: Buffer, after: Buffer): Promise<void> {
  if (stats.nlink > 1) return writeInPlace(file, before, after)
  try {
    await swapIn(file, after, stats, (temporary) => exchange(temporary, file, before, after))
  } catch (error) {
    if (!CANNOT_SWAP.has(errorCode(error) ?? '')) throw error
    await writeInPlace(file, before, after)
  }
}

/**
 * Node has no call that exchanges two files. So the file that the rename replaces is held by a hard link
 * and checked afterwards, and a save that came between the first check and the rename is put back.
 */
async function exchange(temporary: string, file: string, before: Buffer, after: Buffer): Promise<void> {
  if (!(await holds(file, before))) throw new FileChanged(file)
  const [early, late] = [temporaryFileIn(path.dirname(file)), temporaryFileIn(path.dirname(file))]
  try {
    // FAT and some network file systems have no hard links.
    await link(file, early).catch(() => undefined)
    // An editor can rename its own file into place while this thread is busy. The second link leaves no time for that.
    const linking = link(file, late).catch(() => undefined)
    await rename(temporary, file).finally(() => linking)
    for (const replaced of [late, early]) {
      if (!(await unlessMissing(lstat(replaced)))) continue
      if ((await holds(replaced, before)) || (await holds(replaced, after))) continue
      // Otherwise the editor has saved once more, and that version stands.
      if (await holds(file, after)) await rename(replaced, file)
      throw new FileChanged(file)
    }
  } finally {
    await Promise.allSettled([unlink(early), unlink(late)])
  }
}

/** Deletes a file that holds `before`. It is moved away first, so that no save can follow the check. */
export async function deleteFile(file: string, before: Buffer): Promise<void> {
  const moved = temporaryFileIn(path.dirname(file))
  await rename(file, moved)
  if (await holds(moved, before).catch(() => false)) return unlink(moved)
  await ((await unlessMissing(lstat(file))) ? unlink(moved) : rename(moved, file))
  throw new FileChanged(file)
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
    if (!(await holds(file, before))) throw new FileChanged(file)
    await overwrite(file, before, after)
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
