import path from 'node:path'
import { isInside } from '../system/fs/paths'

/** Where a path is after the folder `from` has become `to`. */
export function relocatePath(at: string, from: string, to: string): string {
  return isInside(from, at) ? path.join(to, path.relative(from, at)) : at
}
