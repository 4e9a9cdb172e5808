import { fstatSync } from 'node:fs'
import { MAX_MESSAGE_CHARACTERS } from '#contract/messages'
import { CommandError } from '#contract/errors'
import { decodeText, REPLACEMENT } from '../workspace/text/text'
import { tell, UsageError } from './words'

const PATIENCE_MS = 3000
const MAX_BYTES_A_CHARACTER = 4

/**
 * What was piped in. A shell pipe is waited for, however slow its writer. A socket that stays silent
 * is given up on when there is a task anyway: programs that start others often leave one open.
 */
export async function readPipedInput(hasTask: boolean): Promise<Buffer> {
  const { stdin } = process
  if (stdin.isTTY) return Buffer.alloc(0)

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
        throw new CommandError('message-too-long', `${MAX_MESSAGE_CHARACTERS}`)
      }
    }
  } catch (error) {
    if (!hasGivenUp) throw error
  } finally {
    clearTimeout(patience)
  }

  return Buffer.concat(chunks)
}

/** `encoding` is `files.encoding`. */
export function decodePipedInput(bytes: Buffer, encoding: string | undefined): string {
  const decoded = decodeText(bytes, { project: encoding })
  if (!decoded) throw new UsageError('The piped input is not text. Name the file in the task instead.')
  if (decoded.lossless) return decoded.text
  const note =
    `The piped input is not valid ${decoded.encoding}, so ${REPLACEMENT} stands for bytes that could not be decoded. ` +
    'Set files.encoding in the settings, such as "gbk", or name the file in the task so that Read can be given an encoding.'
  tell(note)
  return `${decoded.text}\n\n[${note}]`
}
