import { lstat, readdir, rm } from 'node:fs/promises'
import path from 'node:path'
import { pidExists } from '../system/process/process-table'
import { DAY_MS } from '../system/storage/store-sweep'

/**
 * Lets go of the files that killed processes were holding. A file that has no other name any more may
 * be wanted when its session is next opened, so it stays until versions expire.
 */
export async function releaseAbandonedHolds(heldFolder: string, expiryDays: number): Promise<void> {
  for (const name of await readdir(heldFolder)) {
    const folder = path.join(heldFolder, name)
    const isExpired = Date.now() - (await lstat(folder)).mtimeMs > expiryDays * DAY_MS
    if (!isExpired && pidExists(Number.parseInt(name, 10))) continue
    let isNeeded = false
    for (const inner of isExpired ? [] : await readdir(folder, { recursive: true })) {
      const file = path.join(folder, inner)
      const stats = await lstat(file)
      if (!stats.isFile()) continue
      if (stats.nlink > 1 || inner.endsWith('.tmp')) await rm(file, { force: true })
      else isNeeded = true
    }
    if (!isNeeded) await rm(folder, { recursive: true, force: true })
  }
}
