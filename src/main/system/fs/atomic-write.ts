import { open, rename, unlink } from 'node:fs/promises'
import { randomUUID } from 'node:crypto'
import path from 'node:path'

function prefixOf(pid: number): string {
  return `.coppice-${pid.toString(16).padStart(8, '0')}`
}

/** A new path for a file that is written first and then renamed into place. It names its process. */
export function temporaryFileIn(folder: string): string {
  return path.join(folder, `${prefixOf(process.pid)}${randomUUID().slice(8)}.tmp`)
}

/** Such a file lives for an instant, unless a kill leaves it behind. With `pid`, only that process's count. */
export function isTemporaryName(name: string, pid?: number): boolean {
  return /^\.coppice-[0-9a-f-]{36}\.tmp$/.test(name) && (pid === undefined || name.startsWith(prefixOf(pid)))
}

export interface Attributes {
  mode: number
  /** Without them the file belongs to whoever writes it. */
  uid?: number
  gid?: number
}

/** The new content, or a function that creates a file with it at the path that it is given. */
export type Content = Buffer | string | ((temporary: string) => Promise<void>)

/** Takes the place of a plain rename. It may leave something at the temporary path. */
export type Rename = (temporary: string, file: string) => Promise<void>

/**
 * Gives a file new content whole or not at all, through a temporary file beside it.
 * Not `write-file-atomic`: it ignores a short write, so a full disk would swap in half a file.
 */
export async function writeAtomically(
  file: string,
  content: Content,
  wanted: Attributes,
  moveIn: Rename = rename,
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
