// Where a copy cannot be mounted at the project's own path, all that names that path has to name the copy.
import path from 'node:path'
import { isInside, movedInto } from '../../system/fs/paths'

export interface Move {
  from: string
  to: string
}

/** Among dependencies: launch scripts, Python's editable installs, and the records of pnpm and Composer. */
export const NAMES_ITS_PLACE =
  /\/(\.?bin|Scripts|composer)\/[^/]+$|\.(pth|egg-link)$|\/(__editable__[^/]*|pyvenv\.cfg|\.modules\.yaml|\.pnpm-workspace-state[^/]*)$/

/** Replaces a folder wherever a text names it, but not the start of a longer name. */
export function moveInText(text: string, { from, to }: Move): string {
  const spellings = (folder: string): string[] =>
    path.sep === '/' ? [folder] : [folder.replaceAll('\\', '\\\\'), folder, folder.replaceAll('\\', '/')]
  return spellings(from).reduce((moved, spelled, index) => {
    const literal = spelled.replace(/[\\^$.*+?()[\]{}|]/g, '\\$&')
    const pattern = new RegExp(`(?<![\\p{L}\\d_.])${literal}(?![\\p{L}\\d_-]|\\.\\w)`, 'gu')
    return moved.replace(pattern, () => spellings(to)[index] ?? to)
  }, text)
}

/** What the link `name`, which has this target in the project, must point to in the copy. */
export function moveLinkTarget(name: string, target: string, { from, to }: Move): string {
  const reached = path.resolve(from, path.dirname(name), target)
  return isInside(from, reached) && !path.isAbsolute(target) ? target : movedInto(to, from, reached)
}
