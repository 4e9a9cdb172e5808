import type { Readable, Writable } from 'node:stream'
import type { PathPattern } from '../../system/fs/path-patterns'

/** The broker's socket, and the token that proves that a request comes from this command. */
export const SOCKET_VARIABLE = 'COPPICE_GIT_SOCKET'
export const TOKEN_VARIABLE = 'COPPICE_GIT_TOKEN'
/** Names the agent in the stash entries that it makes. */
export const OWNER_VARIABLE = 'COPPICE_GIT_OWNER'
/** Set beside `GIT_COMMON_DIR` while that variable points at the wrapper's private copy. */
export const COPY_VARIABLE = 'COPPICE_GIT_COPY'
/** Holds `HiddenFromGit`, as JSON. */
export const HIDDEN_VARIABLE = 'COPPICE_GIT_HIDDEN'

/** The files whose content git must not print. */
export interface HiddenFromGit {
  denied: PathPattern[]
  /** Present where secret files are hidden too, but for those that a rule has opened. */
  secrets: { opened: PathPattern[] } | null
}

/** Starts each line in which the wrapper says that the sandbox withheld something. */
export const SANDBOX_PREFIX = 'sandbox: '

/** The wrapper sends one line of JSON and then its input. The broker answers in frames of these kinds. */
export const FRAME = { accepted: 0, output: 1, errors: 2, exit: 3, declined: 4 } as const
const HEADER_BYTES = 5

export function writeFrame(stream: Writable, kind: number, data: Buffer | string = ''): boolean {
  const body = Buffer.from(data)
  const header = Buffer.alloc(HEADER_BYTES, kind)
  header.writeUInt32BE(body.length, 1)
  return stream.write(Buffer.concat([header, body]))
}

export async function* readFrames(stream: Readable): AsyncGenerator<{ kind: number; data: Buffer }> {
  let rest = Buffer.alloc(0)
  for await (const chunk of stream as AsyncIterable<Buffer>) {
    rest = Buffer.concat([rest, chunk])
    while (rest.length >= HEADER_BYTES && rest.length >= HEADER_BYTES + rest.readUInt32BE(1)) {
      const end = HEADER_BYTES + rest.readUInt32BE(1)
      yield { kind: rest.readUInt8(0), data: rest.subarray(HEADER_BYTES, end) }
      rest = rest.subarray(end)
    }
  }
}
