import path from 'node:path'
import type { Disk } from './policy'

const MAX_ENTRIES = 5000

export interface Contents {
  /** Absolute, the shallowest first. */
  paths: string[]
  isComplete: boolean
}

/** What a real folder holds, up to a limit. Links are listed and not followed. */
export async function contentsOf(
  folder: string,
  disk: Disk,
  skips?: (folder: string) => boolean,
): Promise<Contents> {
  const paths: string[] = []
  let level = [folder]
  while (level.length > 0) {
    const lists = level.map(async (parent) => {
      const names = skips?.(parent) ? null : await disk.list(parent)
      return names && (await disk.realPath(parent)) === parent
        ? names.map((name) => path.join(parent, name))
        : []
    })
    level = (await Promise.all(lists)).flat()
    for (const entry of level) paths.push(entry)
    if (paths.length > MAX_ENTRIES) return { paths: paths.slice(0, MAX_ENTRIES), isComplete: false }
  }
  return { paths, isComplete: true }
}
