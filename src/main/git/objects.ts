// Git's stored objects: `cat-file`, `hash-object`, `ls-tree` and packs.
import path from 'node:path'
import { type Git, unlessGitFails } from './git'
import { inBatches, readLine, readRecords, readText, runGit } from './runner'

/** By path, a file's mode and object id, as `MODE ID`. A file that is not there has no entry. */
export type FileVersions = Map<string, string>

/** What a repository without commits is compared with. Its id depends on the hash function. */
export function hashEmptyTree(git: Git): Promise<string> {
  return readLine(git, ['hash-object', '-t', 'tree', '--stdin'])
}

/** The ids that these files would get if they were added, line ending conversion included. It stores nothing. */
export async function hashFiles(git: Git, paths: readonly string[]): Promise<Map<string, string>> {
  const ids = new Map<string, string>()
  for (const batch of inBatches(paths)) {
    // A file may have gone meanwhile. Without an id it counts as changed until the next listing.
    const lines = (await unlessGitFails(readText(git, ['hash-object', '--', ...batch])))?.split('\n')
    batch.forEach((file, index) => ids.set(file, lines?.[index] ?? ''))
  }
  return ids
}

export async function listTreeVersions(git: Git, tree: string): Promise<FileVersions> {
  return new Map(
    (await readRecords(git, ['ls-tree', '-r', '-z', tree])).map((record) => {
      const [, mode, id, file = ''] = /^(\d+) \w+ (\w+)\t(.*)$/s.exec(record) ?? []
      return [file, `${mode} ${id}`]
    }),
  )
}

/** What a commit has at a path, which is relative to git's folder. */
export async function findInCommit(
  git: Git,
  commit: string,
  file: string,
): Promise<{ mode: number; id: string; size: number } | null> {
  const output = await readText(git, ['ls-tree', '-z', '--long', commit, '--', `:(literal)${file}`])
  const [, mode, id, size] = /^(\d+) (?:blob|commit) (\w+) +(\S+)\t/.exec(output) ?? []
  return mode && id ? { mode: parseInt(mode, 8), id, size: Number(size) || 0 } : null
}

export async function readBlob(git: Git, id: string): Promise<Buffer> {
  return (await runGit(git, ['cat-file', 'blob', id])).output
}

/** A file as a checkout would write it, so that its line endings and encoding match the one on disk. */
export async function readAsCheckedOut(git: Git, tree: string, file: string): Promise<Buffer> {
  return (await runGit(git, ['cat-file', '--filters', `${tree}:./${file}`])).output
}

/** The size of each object, or `null` for one that git does not have. */
export async function measureObjects(git: Git, names: readonly string[]): Promise<(number | null)[]> {
  const input = names.map((name) => `${name}\n`).join('')
  const output = await readText(git, ['cat-file', '--batch-check=%(objectsize)'], { input })
  const lines = output.split('\n').slice(0, -1)
  return lines.map((line) => (/^\d+$/.test(line) ? Number(line) : null))
}

/** Packs objects into a folder and verifies the result. Gives the names of each pack and its index. */
export async function packObjects(git: Git, ids: readonly string[], folder: string): Promise<string[]> {
  const input = `${ids.join('\n')}\n`
  const output = await readLine(git, ['pack-objects', '--quiet', path.join(folder, 'pack')], { input })
  const packs = output.split('\n').map((id) => `pack-${id}`)
  for (const pack of packs) await runGit(git, ['verify-pack', path.join(folder, `${pack}.idx`)])
  return packs.flatMap((pack) => [`${pack}.pack`, `${pack}.idx`])
}
