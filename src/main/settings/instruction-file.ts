import { stat } from 'node:fs/promises'
import { type InstructionProblem, MAX_INSTRUCTION_BYTES } from '#contract/memory'
import { readStart } from '../system/fs/read'
import { withLineFeeds } from '../workspace/text/line-endings'
import { decodeText, explainUndecoded } from '../workspace/text/text'
import { type InstructionText, parseInstructions } from './instruction-text'
import { readStamp } from './settings-file'

const MAX_REMEMBERED = 1000

type Content = InstructionText | { problem: InstructionProblem }

/** The files are looked at in every turn and seldom change. */
const remembered = new Map<string, { stamp: string; content: Content }>()

async function readAfresh(file: string, isRule: boolean, encoding?: string): Promise<Content> {
  const stats = await stat(file)
  if (!stats.isFile()) return { problem: 'not-text' }
  const bytes = await readStart(file, MAX_INSTRUCTION_BYTES + 1)
  if (bytes.length > MAX_INSTRUCTION_BYTES) return { problem: 'too-large' }
  const decoded = decodeText(bytes, { project: encoding })
  if (!decoded) return { problem: 'not-text' }
  const parsed = await parseInstructions(withLineFeeds(decoded.text), isRule)
  return decoded.lossless ? parsed : { ...parsed, text: `${parsed.text}\n\n[${explainUndecoded(decoded)}]` }
}

export async function readInstructionFile(
  file: string,
  isRule: boolean,
  encoding?: string,
): Promise<Content> {
  const id = `${isRule} ${encoding} ${file}`
  const stamp = await readStamp(file)
  const earlier = remembered.get(id)
  if (earlier?.stamp === stamp) return earlier.content
  try {
    const content = await readAfresh(file, isRule, encoding)
    if (remembered.size >= MAX_REMEMBERED) remembered.clear()
    if (stamp !== null) remembered.set(id, { stamp, content })
    return content
  } catch {
    return { problem: 'unreadable' }
  }
}
