import { readdir, readFile, stat } from 'node:fs/promises'
import { realPath } from '../../system/fs/real-path'

const MAX_KEY_BYTES = 16_384

async function smallText(file: string): Promise<string | null> {
  const stats = await stat(file)
  if (!stats.isFile()) return null
  return stats.size > 0 && stats.size <= MAX_KEY_BYTES ? readFile(file, 'latin1') : ''
}

/** The disk, for permission decisions. `null` means missing or unreadable, and the decision handles both. */
export const disk = {
  realPath,
  list: (folder: string): Promise<string[] | null> => readdir(folder).catch(() => null),
  smallText: (file: string): Promise<string | null> => smallText(file).catch(() => null),
}
