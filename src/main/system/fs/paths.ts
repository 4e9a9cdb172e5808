import path from 'node:path'

/** Whether `target` is `folder` or lies under it, compared by component. */
export function isInside(folder: string, target: string): boolean {
  const relative = path.relative(folder, target)
  return relative !== '..' && !relative.startsWith(`..${path.sep}`) && !path.isAbsolute(relative)
}

/** A path as people and the model are shown it: relative with `/` inside the root, absolute elsewhere. */
export function shownPath(root: string, target: string): string {
  if (!isInside(root, target)) return target
  return path.relative(root, target).split(path.sep).join('/') || '.'
}

/** The same place under `to`, for a path that lies under `from`. Any other stays as it is. */
export function movedInto(to: string, from: string, target: string): string {
  return isInside(from, target) ? path.join(to, path.relative(from, target)) : target
}

/** The folders that a relative path with `/` lies in: `a/b/c` gives `a` and `a/b`. */
export function foldersAbove(file: string): string[] {
  return [...file.matchAll(/\//g)].map(({ index }) => file.slice(0, index))
}
