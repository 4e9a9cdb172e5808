import { readdir, realpath, rm, stat } from 'node:fs/promises'
import path from 'node:path'
import { MEMORY_INDEX, type MemoryFile, type MemoryView } from '#contract/memory'
import { errorMessage, CommandError } from '#contract/errors'
import { sha256 } from '../system/storage/blobs'
import { unlessMissing } from '../system/errors'
import { isInside } from '../system/fs/paths'
import { writePrivateFile } from '../system/fs/private-files'
import { encodeOrRefuse } from '../workspace/text/encode-text'
import { readStart } from '../system/fs/read'
import { MAX_EDIT_BYTES } from '../workspace/files/files'
import { adoptEndings, endingsOf, withLineFeeds } from '../workspace/text/line-endings'
import { realPath } from '../system/fs/real-path'
import { decodeText, type DecodedText, EMPTY_TEXT } from '../workspace/text/text'
import type { MemoryFolders } from './memory-folder'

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
    const found = file && isInside(place, file) ? await load(file).catch(() => null) : null
    if (file && found)
      return {
        file,
        text: withLineFeeds(found.text).trimEnd(),
        hash: found.hash,
        isInherited: place !== folder,
      }
  }
  return null
}

/** The part that is loaded. It ends with a whole line, unless the first is too long. */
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
    for (const entry of await readdir(path.join(folder, under), { withFileTypes: true }).catch(() => [])) {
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
  const [usual] = endingsOf(found?.text ?? '')
  const bytes = await encodeOrRefuse(
    found && usual ? adoptEndings(found.text, text, usual) : text,
    found ?? EMPTY_TEXT,
    file,
  )
  await writePrivateFile(file, bytes).catch((error: unknown) => {
    throw new CommandError('file-not-saved', errorMessage(error))
  })
  return { text, hash: sha256(bytes) }
}

export async function deleteMemory(file: string, hash: string | null): Promise<void> {
  await loadUnchanged(file, hash)
  await rm(file, { force: true })
}
