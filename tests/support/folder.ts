import { onTestFinished } from 'vitest'
import { makeFolder, removeFolder, writeFiles } from './scratch'

/** A real folder with the given files, removed when the running Vitest test ends. */
export function scratchFolder(files: Record<string, string | Buffer> = {}): string {
  const folder = makeFolder()
  onTestFinished(() => removeFolder(folder))
  writeFiles(folder, files)
  return folder
}
