import path from 'node:path'
import type { PathMatcher } from '../../system/fs/path-patterns'

/** Takes names relative to a folder, and tries them under its real path and under the one it was reached by. */
export function hiddenUnder(isHidden: PathMatcher, folder: string, link: string): PathMatcher {
  const bases = [...new Set([folder, link])]
  return (name, isFolder) => bases.some((base) => isHidden(path.join(base, name), isFolder))
}
