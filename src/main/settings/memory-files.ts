import { readdir, realpath, rm, stat } from 'node:fs/promises'
import path from 'node:path'
import { MEMORY_INDEX, type MemoryFile, type MemoryView } from '#contract/memory'
import { CommandError, errorMessage } from '#contract/errors'
import { repositoryTop } from '../git/repository'
import { findMainCheckout } from '../git/worktree-link'
import { unlessMissing } from '../system/errors'
import { isInside } from '../system/fs/paths'
import { writePrivateFile } from '../system/fs/private-files'
import { readStart } from '../system/fs/read'
import { realPath } from '../system/fs/real-path'
import { logged } from '../system/log'
import { sha256 } from '../system/storage/blobs'
import { dashedName, type StoragePaths } from '../system/storage/paths'
import { MAX_EDIT_BYTES } from '../workspace/files/files'
import { encodeOrRefuse } from '../workspace/text/encode-text'
import { adoptEndings, listLineEndings, withLineFeeds } from '../workspace/text/line-endings'
import { type DecodedText, decodeText, EMPTY_TEXT } from '../workspace/text/text'

export interface MemoryFolders {
  /** A real path, whether or not it exists yet. */
  folder: string
  /** Where CSC and Claude Code keep this project's memory. These are only read. */
  inherited: string[]
}

/** The top of the main checkout, which a repository's worktrees and subfolders share. */
export async function findMainFolder(folder: string): Promise<string> {
  const top = (await repositoryTop(folder)) ?? folder
  return (await findMainCheckout(top).catch(logged('find the main checkout'))) ?? top
}

const real = (folder: string): Promise<string> => realPath(folder).catch(() => folder)

/** `chosen` is `autoMemoryDirectory`. A folder that holds the project or the home folder is ignored. */
export async function findMemoryFolders(
  repository: string,
  chosen: string | undefined,
  storage: StoragePaths,
  homes: readonly string[],
): Promise<MemoryFolders> {
  if (chosen) {
    const folder = await real(path.resolve(chosen.replace(/^~/, () => storage.userHome)))
    const isWide = [repository, storage.userHome, storage.home].some((other) => isInside(folder, other))
    if (!isWide) return { folder, inherited: [] }
  }
  const name = dashedName(repository)
  const own = path.join(storage.project(repository), 'memory')
  const theirs = homes.map((home) => path.join(home, 'projects', name, 'memory')).filter((one) => one !== own)
  const [folder, others] = await Promise.all([real(own), Promise.all(theirs.map(real))])
  return { folder, inherited: others.filter((other) => other !== folder) }
}

const MAX_INDEX_LINES = 200
export const MAX_INDEX_BYTES = 25 * 1024
const MAX_LISTED_FILES = 500

export interface MemoryIndex {
  file: string
  text: string
  hash: string
  isInherited: boolean
}

/** The real path of a memory file. */
export async function memoryPath(folder: string, name: string): Promise<string> {
  const file = await realPath(path.resolve(folder, name))
  if (!isInside(folder, file)) throw new CommandError('file-outside', name)
  return file
}

async function load(file: string): Promise<(DecodedText & { hash: string }) | null> {
  const bytes = await unlessMissing(readStart(file, MAX_EDIT_BYTES + 1))
  if (!bytes) return null
  const decoded = decodeText(bytes)
  if (!decoded) throw new CommandError('file-not-editable', file)
  return { ...decoded, lossless: decoded.lossless && bytes.length <= MAX_EDIT_BYTES, hash: sha256(bytes) }
}

/** Our own `MEMORY.md`, or else the first that is inherited. */
export async function readMemoryIndex({ folder, inherited }: MemoryFolders): Promise<MemoryIndex | null> {
  for (const place of [folder, ...inherited]) {
    const file = await realpath(path.join(place, MEMORY_INDEX)).catch(() => null)
    if (!file || !isInside(place, file)) continue
    const found = await load(file).catch(logged('read the memory index'))
    if (!found) continue
    return {
      file,
      text: withLineFeeds(found.text).trimEnd(),
      hash: found.hash,
      isInherited: place !== folder,
    }
  }
  return null
}

/** The part of the index that is loaded. It ends with a whole line, unless the first line is too long. */
export function truncateIndex(text: string, maxBytes: number): string {
  const lines = Buffer.from(text.split('\n', MAX_INDEX_LINES).join('\n'))
  if (lines.length <= maxBytes) return lines.toString()
  const lineEnd = lines.lastIndexOf('\n', maxBytes)
  return lines.toString('utf8', 0, lineEnd > 0 ? lineEnd : maxBytes).replace(/\ufffd$/, '')
}

export async function listMemory(folder: string): Promise<MemoryView['files']> {
  const files: MemoryView['files'] = []
  const pending = ['']
  for (let under = pending.shift(); under !== undefined; under = pending.shift()) {
    const listing = unlessMissing(readdir(path.join(folder, under), { withFileTypes: true }))
    for (const entry of (await listing.catch(logged('list the memory files'))) ?? []) {
      const name = under + entry.name
      if (entry.name.startsWith('.') || files.length >= MAX_LISTED_FILES) continue
      if (entry.isDirectory()) pending.push(`${name}/`)
      const stats =
        entry.isFile() && /\.md$/i.test(name) && (await unlessMissing(stat(path.join(folder, name))))
      if (stats) files.push({ name, bytes: stats.size })
    }
  }
  const rank = (name: string): number => Number(name !== MEMORY_INDEX)
  return files.sort((one, other) => rank(one.name) - rank(other.name) || one.name.localeCompare(other.name))
}

export async function readMemory(file: string): Promise<MemoryFile> {
  const found = await load(file)
  if (found && !found.lossless) throw new CommandError('file-not-editable', file)
  return { text: withLineFeeds(found?.text ?? ''), hash: found?.hash ?? null }
}

async function loadUnchanged(file: string, hash: string | null): Promise<DecodedText | null> {
  const found = await load(file)
  if ((found?.hash ?? null) !== hash) throw new CommandError('file-changed', file)
  return found
}

/** Keeps the file's encoding and line endings. */
export async function saveMemory(file: string, hash: string | null, text: string): Promise<MemoryFile> {
  const found = await loadUnchanged(file, hash)
  const [usual] = listLineEndings(found?.text ?? '')
  const adopted = found && usual ? adoptEndings(found.text, text, usual) : text
  const bytes = await encodeOrRefuse(adopted, found ?? EMPTY_TEXT, file)
  await writePrivateFile(file, bytes).catch((error: unknown) => {
    throw new CommandError('file-not-saved', errorMessage(error))
  })
  return { text, hash: sha256(bytes) }
}

export async function deleteMemory(file: string, hash: string | null): Promise<void> {
  await loadUnchanged(file, hash)
  await rm(file, { force: true })
}
