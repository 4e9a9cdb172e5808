import { createInterface } from 'node:readline'
import type { Readable, Writable } from 'node:stream'
import { parseJson } from '#contract/json'
import type { TerminalSize } from '#contract/terminal-commands'
import type { Environment } from '../system/shell/variables'

export interface ShellLaunch {
  file: string
  args: string[]
  cwd: string
  environment: Environment
}

export type ViewRequest =
  | { type: 'show'; view: string; size: TerminalSize }
  | { type: 'hide'; view: string }
  | { type: 'acknowledge'; view: string; characters: number }
  | { type: 'resize'; size: TerminalSize }
  | { type: 'write'; data: string; isBinary?: boolean }

export type HostRequest = ViewRequest | { type: 'start'; shell: ShellLaunch }

export type HostReport =
  | { type: 'started' }
  | { type: 'failed'; reason: string }
  | { type: 'output'; view: string; data: string }
  | { type: 'exited'; code: number | null }

export function sendMessage(channel: Writable, message: HostRequest | HostReport): void {
  if (channel.writable) channel.write(`${JSON.stringify(message)}\n`)
}

/** One line of JSON each. Both ends are ours, so only the last line of a process that was killed can be wrong. */
export function onMessage<Message>(channel: Readable, receive: (message: Message) => void): void {
  const lines = createInterface({ input: channel })
  // The channel's end shows that the other side has gone.
  lines.on('error', () => {})
  lines.on('line', (line) => {
    const message = parseJson(line)
    if (message !== undefined) receive(message as Message)
  })
}
