import path from 'node:path'
import ignore from 'ignore'
import { isInside } from './paths'

/** Paths under the absolute folder `base` that one line of gitignore syntax matches, with their contents. */
export interface PathPattern {
  base: string
  /** A leading `/` anchors the pattern at `base`. An empty pattern means `base` itself. */
  pattern: string
}

export type PathMatcher = (target: string, isFolder?: boolean) => boolean

/** Restrictions set `ignoreCase`, since the file system may ignore case. A matcher caches every answer, so do not keep one. */
export function pathMatcher({ base, pattern }: PathPattern, ignoreCase: boolean): PathMatcher {
  const fold = (text: string): string => (ignoreCase ? text.toLowerCase() : text).normalize('NFC')
  const line = ignore({ ignorecase: false, allowRelativePaths: true }).add([fold(pattern)])
  const folder = fold(base)
  return (target, isFolder = false) => {
    const folded = fold(target)
    if (!isInside(folder, folded)) return false
    if (!pattern) return true
    const relative = path.relative(folder, folded).split(path.sep).join('/')
    return relative !== '' && line.ignores(isFolder ? `${relative}/` : relative)
  }
}
