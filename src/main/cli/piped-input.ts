import { fstatSync } from 'node:fs'
import type { EngineClient } from '#contract/engine-client'
import { MAX_MESSAGE_CHARACTERS } from '#contract/messages'
import { CommandError } from '#contract/errors'
import { printNote, UsageError } from './messages'

const SILENCE_MS = 3000
const MAX_BYTES_PER_CHARACTER = 4

/**
 * Reads standard input. A shell pipe is read to its end, however slow it is. A silent socket is ignored
 * if the arguments give a task, because programs that start other programs often leave one open.
 */
export async function readPipedInput(hasTask: boolean): Promise<Buffer> {
  const { stdin } = process
  if (stdin.isTTY) return Buffer.alloc(0)

  let hasGivenUp = false
  const timer = setTimeout(() => {
    hasGivenUp = hasTask && fstatSync(0).isSocket()
    if (hasGivenUp) stdin.destroy()
    else printNote('Waiting for piped input. If there is none, add: < /dev/null')
  }, SILENCE_MS)

  const chunks: Buffer[] = []
  let size = 0
  try {
    for await (const chunk of stdin as AsyncIterable<Buffer>) {
      clearTimeout(timer)
      chunks.push(chunk)
      size += chunk.length
      if (size > MAX_MESSAGE_CHARACTERS * MAX_BYTES_PER_CHARACTER) {
        throw new CommandError('message-too-long', `${MAX_MESSAGE_CHARACTERS}`)
      }
    }
  } catch (error) {
    if (!hasGivenUp) throw error
  } finally {
    clearTimeout(timer)
  }

  return Buffer.concat(chunks)
}

export async function decodePipedInput(engine: EngineClient, root: string, bytes: Buffer): Promise<string> {
  const decoded = await engine.invoke('project.decodeText', { root, bytes: new Uint8Array(bytes) })
  if (!decoded) throw new UsageError('The piped input is not text. Name the file in the task instead.')
  if (decoded.lossless) return decoded.text
  const note =
    `The piped input is not valid ${decoded.encoding}, so \ufffd stands for bytes that could not be decoded. ` +
    'Set files.encoding in the settings, such as "gbk", or name the file in the task so that Read can be given an encoding.'
  printNote(note)
  return `${decoded.text}\n\n[${note}]`
}
