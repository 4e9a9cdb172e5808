import { mkdirSync } from 'node:fs'
import path from 'node:path'
import { makeFolders } from './folders'
import { writeAtomically } from './atomic-write'

export const PRIVATE_FILE_MODE = 0o600
const PRIVATE_FOLDER = { recursive: true, mode: 0o700 }

export async function makePrivateFolder(folder: string): Promise<void> {
  await makeFolders(folder, PRIVATE_FOLDER.mode)
}

/** For start-up and for threads only. */
export function makePrivateFolderSync(folder: string): void {
  mkdirSync(folder, PRIVATE_FOLDER)
}

/** Writes one of our own files whole or not at all, readable by the user alone. */
export async function writePrivateFile(file: string, content: string | Buffer): Promise<void> {
  await makePrivateFolder(path.dirname(file))
  await writeAtomically(file, content, { mode: PRIVATE_FILE_MODE })
}
