import type { Stats } from 'node:fs'
import { mkdir, open, rm, writeFile } from 'node:fs/promises'
import path from 'node:path'
import { errorCode } from '../system/errors'
import { swapIn } from '../system/swap-in'

/** The file may be writable all the same: its folder is not, it has another owner, or it is a mount. */
const CANNOT_SWAP = new Set(['EACCES', 'EPERM', 'EBUSY', 'EXDEV', 'EINVAL', 'ENOTSUP'])

/** Makes the parent folders too. Fails rather than overwrite a file that has just appeared. */
export async function createFile(file: string, bytes: Buffer): Promise<void> {
  await mkdir(path.dirname(file), { recursive: true })
  const handle = await open(file, 'wx')
  try {
    await handle.writeFile(bytes).finally(() => handle.close())
  } catch (error) {
    await rm(file, { force: true })
    throw error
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

async function writeInPlace(file: string, before: Buffer, after: Buffer): Promise<void> {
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
