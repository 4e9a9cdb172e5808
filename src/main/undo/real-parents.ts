import { lstat } from 'node:fs/promises'
import path from 'node:path'
import { unlessMissing } from '../system/errors'

/** The folders above a path, outermost first. */
export function parentsOf(file: string): string[] {
  const parent = path.dirname(file)
  return parent === file ? [] : [...parentsOf(parent), parent]
}

/**
 * The link or file that now stands where one of the path's folders should be, if there is one.
 * Recorded paths had none, so going through it would reach some other file.
 */
export async function falseParentOf(file: string): Promise<string | null> {
  for (const parent of parentsOf(file)) {
    const stats = await unlessMissing(lstat(parent))
    if (!stats) return null
    if (!stats.isDirectory()) return parent
  }
  return null
}
