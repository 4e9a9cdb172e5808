import { chmod, stat, statfs } from 'node:fs/promises'
import path from 'node:path'
import { loggedUnlessMissing } from '../log'

const OVERLAY = 0x794c7630
/** FAT, exFAT, FUSE, SMB, 9P and VirtualBox, as Linux names them. They may number files anew at each mount. */
const RENUMBERING = [0x4d44, 0x2011bab0, 0x65735546, 0xff534d42, 0xfe534d42, 0x01021997, 0x786f4256]

/** A folder and all its parents, innermost first. */
export function withParents(folder: string): string[] {
  const parent = path.dirname(folder)
  return parent === folder ? [folder] : [folder, ...withParents(parent)]
}

/** Where the system gives no creation times, Node reports the time of the last change in their place. */
async function hasCreationTimes(folder: string): Promise<boolean> {
  for (const one of withParents(folder)) {
    const { birthtimeNs, ctimeNs } = await stat(one, { bigint: true })
    if (birthtimeNs !== ctimeNs) return true
  }
  return false
}

/**
 * A folder's inode number and creation time. A rename keeps both, and no copy or download can choose them.
 * The device is left out, since its number can change at a restart. `null` where they cannot be relied on.
 */
export async function readFolderId(folder: string): Promise<string | null> {
  try {
    const { type } = await statfs(folder)
    if (process.platform === 'linux' && RENUMBERING.includes(type >>> 0)) return null
    const { ino, birthtimeNs } = await stat(folder, { bigint: true })
    return ino > 0n && birthtimeNs > 0n && (await hasCreationTimes(folder)) ? `${ino}-${birthtimeNs}` : null
  } catch (error) {
    loggedUnlessMissing('read a folder’s id')(error)
    return null
  }
}

/** A folder from a container's image gets a new creation time at its first change, so this makes a first change now. */
export async function settleFolderId(folder: string): Promise<void> {
  try {
    if ((await statfs(folder)).type === OVERLAY) await chmod(folder, (await stat(folder)).mode)
  } catch {
    // A folder that cannot be changed keeps its id.
  }
}
