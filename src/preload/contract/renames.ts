import { type FileState, hashIn } from './journal'

/** A file before and after some changes. `versions` are the hashes that it had in between. */
export interface FileHistory {
  path: string
  before: FileState
  after: FileState
  versions?: readonly (string | undefined)[]
}

/** New path to old, where a file appeared with the content of one that has gone. It may have been edited before or since. */
export function findRenames(files: readonly FileHistory[]): Map<string, string> {
  const listHashes = ({ before, after, versions = [] }: FileHistory): string[] =>
    [hashIn(before), ...versions, hashIn(after)].filter((hash) => hash !== undefined)
  const gone = new Map<string, string[]>()
  for (const file of files.filter(({ before, after }) => before && !after)) {
    for (const hash of new Set(listHashes(file))) {
      if (gone.has(hash)) gone.get(hash)?.push(file.path)
      else gone.set(hash, [file.path])
    }
  }

  const renames = new Map<string, string>()
  const taken = new Set<string>()
  for (const file of files.filter(({ before, after }) => !before && after)) {
    for (const hash of listHashes(file)) {
      const from = gone.get(hash)?.pop()
      if (from === undefined || taken.has(from)) continue
      renames.set(file.path, from)
      taken.add(from)
      break
    }
  }
  return renames
}
