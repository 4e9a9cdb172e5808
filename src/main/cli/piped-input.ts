import { fstatSync } from 'node:fs'
import { MAX_MESSAGE_CHARACTERS } from '#contract/messages'
import { Refusal } from '#contract/problems'
import { decodeText } from '../workspace/text'
import { tell, UsageError } from './words'

const PATIENCE_MS = 3000
const MAX_BYTES_A_CHARACTER = 4

/**
 * What was piped in. A shell pipe is waited for, however slow its writer. A socket that stays silent
 * is given up on when there is a task anyway: programs that start others often leave one open.
 */
export async function readPipedInput(hasTask: boolean): Promise<string> {
  const { stdin } = process
  if (stdin.isTTY) return ''

  let hasGivenUp = false
  const patience = setTimeout(() => {
    hasGivenUp = hasTask && fstatSync(0).isSocket()
    if (hasGivenUp) stdin.destroy()
    else tell('Waiting for piped input. If there is none, add: < /dev/null')
  }, PATIENCE_MS)

  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stdin as AsyncIterable<Buffer>) {
      clearTimeout(patience)
      chunks.push(chunk)
      size += chunk.length
      if (size > MAX_MESSAGE_CHARACTERS * MAX_BYTES_A_CHARACTER) {
        throw new Refusal('message-too-long', `${MAX_MESSAGE_CHARACTERS}`)
      }
    }
  } catch (error) {
    if (!hasGivenUp) throw error
  } finally {
    clearTimeout(patience)
  }

  const decoded = await decodeText(Buffer.concat(chunks))
  if (!decoded) throw new UsageError('The piped input is not text. Name the file in the task instead.')
  return decoded.text
}
