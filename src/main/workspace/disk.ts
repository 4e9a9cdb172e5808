import { readdir } from 'node:fs/promises'
import { realPath } from './real-path'

/** What a permission decision may ask of the disk. */
export const disk = {
  realPath: (target: string): Promise<string> => realPath(target),
  list: (folder: string): Promise<string[] | null> => readdir(folder).catch(() => null),
}
