import { connect } from 'node:net'
import type { Readable, Writable } from 'node:stream'
import { FRAME, readFrames, SOCKET_VARIABLE, TOKEN_VARIABLE } from '../protocol'
import type { BrokerRequest } from '../requests'

export interface Streams {
  /** Called once the broker has accepted, so that a declined request leaves the input unread. */
  input?: () => Readable
  output?: Writable
}

/** Asks Coppice to do something outside the sandbox. Gives the exit code, or the reason for declining. */
export async function askBroker(
  request: BrokerRequest,
  { input, output = process.stdout }: Streams = {},
): Promise<number | string> {
  const { [SOCKET_VARIABLE]: socket, [TOKEN_VARIABLE]: token } = process.env
  if (!socket) return ''
  const connection = connect({ path: socket, allowHalfOpen: true })
  connection.write(`${JSON.stringify({ token, cwd: process.cwd(), request })}\n`)
  let source: Readable | undefined
  try {
    for await (const { kind, data } of readFrames(connection)) {
      if (kind === FRAME.declined) return data.toString()
      if (kind === FRAME.exit) return Number(data.toString())
      if (kind === FRAME.accepted) (source = input?.())?.pipe(connection)
      else
        await new Promise((resolve) => (kind === FRAME.output ? output : process.stderr).write(data, resolve))
    }
    return 1
  } finally {
    source?.destroy()
    connection.destroy()
  }
}
