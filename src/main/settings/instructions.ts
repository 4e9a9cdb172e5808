import { readFile, realpath, stat } from 'node:fs/promises'
import path from 'node:path'
import { messageOf } from '#contract/problems'
import { foldersUpToRepository } from '../git/repository'
import { unlessMissing } from '../system/errors'
import { isInside } from '../system/paths'
import { decodeText } from '../workspace/text'

const MAX_INSTRUCTION_BYTES = 256 * 1024

/** A file's text, or why it was left out. */
export type Instructions = { file: string; text: string } | { file: string; problem: string }

async function readInstructions(file: string, boundary: string | null): Promise<Instructions | null> {
  const target = await unlessMissing(realpath(file))
  if (!target) return null
  if (boundary && !isInside(boundary, target)) {
    return { file, problem: 'it is a link that leaves this untrusted project' }
  }
  const stats = await stat(target)
  if (!stats.isFile()) return null
  if (stats.size > MAX_INSTRUCTION_BYTES) {
    return { file, problem: `it is over ${MAX_INSTRUCTION_BYTES / 1024} KB, so read the parts that you need` }
  }
  const decoded = await decodeText(await readFile(target))
  return decoded
    ? { file, text: decoded.text.replace(/\r\n?/g, '\n').trim() }
    : { file, problem: 'it is not text' }
}

/** Each `AGENTS.md` from the top of the repository down to the project folder. */
export async function loadInstructions(root: string, trusted: boolean): Promise<Instructions[]> {
  const folders = ((await foldersUpToRepository(root)) ?? [root]).toReversed()
  const boundary = trusted ? null : (folders[0] ?? root)
  const found = await Promise.all(
    folders.map((folder) => {
      const file = path.join(folder, 'AGENTS.md')
      return readInstructions(file, boundary).catch((error: unknown) => ({ file, problem: messageOf(error) }))
    }),
  )
  return found.filter((instructions) => instructions !== null)
}
