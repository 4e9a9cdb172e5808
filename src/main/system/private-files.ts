import { mkdir } from 'node:fs/promises'
import path from 'node:path'
import writeFileAtomic from 'write-file-atomic'

export const PRIVATE_FILE_MODE = 0o600

export async function makePrivateFolder(folder: string): Promise<void> {
  await mkdir(folder, { recursive: true, mode: 0o700 })
}

/** Writes one of our own files whole or not at all, readable by the user alone. */
export async function writePrivateFile(file: string, content: string | Buffer): Promise<void> {
  await makePrivateFolder(path.dirname(file))
  await writeFileAtomic(file, content, { mode: PRIVATE_FILE_MODE })
}
