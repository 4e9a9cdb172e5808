import type { Stats } from 'node:fs'
import { link, lstat, open, rename, unlink, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorCode, unlessMissing } from '../system/errors'
import { makeFolders } from '../system/make-folders'
import { PRIVATE_FILE_MODE } from '../system/private-files'
import { swapIn } from '../system/swap-in'
import { temporaryFileIn } from '../system/temporary-files'
import { spareOf } from './leftovers'

/** The file may be writable all the same: its folder is not, it has another owner, or it is a mount. */
const CANNOT_SWAP = new Set(['EACCES', 'EPERM', 'EBUSY', 'EXDEV', 'EINVAL', 'ENOTSUP'])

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

/** Changes a file's content and keeps its mode, owner and hard links. */
export async function replaceFile(file: string, stats: Stats, before: Buffer, after: Buffer): Promise<void> {
  if (stats.nlink > 1) return writeInPlace(file, before, after)
  try {
    await swapIn(file, after, stats)
  } catch (error) {
    if (!CANNOT_SWAP.has(errorCode(error) ?? '')) throw error
    await writeInPlace(file, before, after)
  }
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
