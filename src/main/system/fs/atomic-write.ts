import { open, rename, unlink } from 'node:fs/promises'
import path from 'node:path'
import { temporaryFileIn } from './temporary-files'

export interface Attributes {
  mode: number
  /** Without them the file belongs to whoever writes it. */
  uid?: number
  gid?: number
}

/** The new content, or a function that creates a file with it at the path that it is given. */
export type Content = Buffer | string | ((temporary: string) => Promise<void>)

/** Takes the place of a plain rename. It may leave something at the temporary path. */
export type MoveIn = (temporary: string, file: string) => Promise<void>

/**
 * Gives a file new content whole or not at all, through a temporary file beside it.
 * Not `write-file-atomic`: it ignores a short write, so a full disk would swap in half a file.
 */
export async function swapIn(
  file: string,
  content: Content,
  wanted: Attributes,
  moveIn: MoveIn = rename,
): Promise<void> {
  const temporary = temporaryFileIn(path.dirname(file))
  try {
    if (typeof content === 'function') await content(temporary)
    const handle = await open(temporary, typeof content === 'function' ? 'r+' : 'wx', 0o600)
    try {
      if (typeof content !== 'function') await handle.writeFile(content)
      const made = await handle.stat()
      const { uid = made.uid, gid = made.gid } = wanted
      if (made.uid !== uid || made.gid !== gid) await handle.chown(uid, gid)
      await handle.chmod(wanted.mode & 0o7777)
      await handle.sync()
    } finally {
      await handle.close()
    }
    await moveIn(temporary, file)
  } finally {
    await unlink(temporary).catch(() => undefined)
  }
}
