import { rm, utimes, writeFile } from 'node:fs/promises'
import path from 'node:path'
import type { PathPattern } from '../../system/fs/path-patterns'
import { isUnder, tryLstat } from '../../system/fs/probe'
import { loggedUnlessMissing } from '../../system/log'

const WRITTEN = /(?:>|\btee\s+(?:-a\s+)?)\s*("[^"]+"|'[^']+'|[^\s;&|<>()]+)/g
/** No write leaves a file with this time. */
const UNTOUCHED = new Date(0)

/**
 * A mount needs an existing file. So an allowed file that is missing, and that the line redirects to, is created
 * first. Gives the files that were created.
 */
export async function makeNewFiles(
  allowed: readonly PathPattern[],
  command: string,
  workspace: readonly string[],
): Promise<string[]> {
  const names = [...command.matchAll(WRITTEN)].map(([, word = '']) =>
    path.basename(word.replace(/["']/g, '')),
  )
  const files = allowed
    .filter(({ pattern }) => pattern === '' || (pattern.includes('/') && !/[*?[\\]|\/$/.test(pattern)))
    .map(({ base, pattern }) => path.join(base, pattern))
    .filter((file) => names.includes(path.basename(file)) && !isUnder(workspace, file))
  const made: string[] = []
  for (const file of files) {
    try {
      await writeFile(file, '', { flag: 'wx' })
      made.push(file)
      await utimes(file, UNTOUCHED, UNTOUCHED)
    } catch {
      // The file exists already, or the command will report why the file cannot be created.
    }
  }
  return made
}

export async function removeUnwritten(files: readonly string[]): Promise<void> {
  for (const file of files) {
    const entry = await tryLstat(file)
    if (entry?.size === 0 && entry.mtimeMs === UNTOUCHED.getTime())
      await rm(file).catch(loggedUnlessMissing('remove an unused empty file'))
  }
}
