import { open } from 'node:fs'
import { createInterface } from 'node:readline/promises'
import { Writable } from 'node:stream'
import { ReadStream, WriteStream } from 'node:tty'
import { promisify } from 'node:util'
import type { AskUser } from '../remote/askpass'
import { withoutControls } from './messages'

const openTerminal = (flags: string): Promise<number> => promisify(open)('/dev/tty', flags)

/** Asks ssh's questions on the terminal, which is there also when the task is piped in. `undefined` without one. */
export async function findTerminalPrompt(): Promise<AskUser | undefined> {
  const screen = await openTerminal('w').then(
    (descriptor) => new WriteStream(descriptor),
    () => undefined,
  )
  if (!screen) return undefined
  return async ({ kind, text }, signal) => {
    const question = withoutControls(text)
    if (kind === 'notice') {
      screen.write(`${question}\n`)
      return null
    }
    const input = new ReadStream(await openTerminal('r'))
    const hidden = new Writable({ write: (_chunk, _encoding, done) => done() })
    const isSecret = kind === 'secret'
    const lines = createInterface({ input, output: isSecret ? hidden : screen, terminal: true })
    if (isSecret) screen.write(question)
    try {
      // Ctrl+C and Ctrl+D close the reader.
      return await new Promise<string | null>((resolve) => {
        lines.once('close', () => resolve(null))
        lines.question(question, { signal }).then(resolve, () => resolve(null))
      })
    } finally {
      lines.close()
      input.destroy()
      if (isSecret) screen.write('\n')
    }
  }
}
