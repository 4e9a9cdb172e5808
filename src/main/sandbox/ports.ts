import { readFile } from 'node:fs/promises'
import { createServer, type Socket } from 'node:net'
import os from 'node:os'
import { errorCode } from '../system/errors'
import { join, serve } from './network/relay'

const LISTENING = /^ *\d+: ([0-9A-F]+):([0-9A-F]{4}) \S+ 0A /gm

/** The ports that are listened on in a process's network, each with an address for socat to reach it at. */
export async function listenersOf(pid: number): Promise<Map<number, string>> {
  const read = (name: string): Promise<string> =>
    readFile(`/proc/${pid}/net/${name}`, 'latin1').catch(() => '')
  const tables = await Promise.all([read('tcp6'), read('tcp')])
  const listeners = new Map<number, string>()
  for (const [, hex = '', portHex = ''] of tables.join('\n').matchAll(LISTENING)) {
    const port = parseInt(portHex, 16)
    const bytes = Buffer.from(hex, 'hex')
    if (os.endianness() === 'LE') bytes.swap32()
    const isFour = bytes.length === 4 || bytes[11] === 0xff
    const four = bytes.at(-4) === 127 ? bytes.subarray(-4).join('.') : '127.0.0.1'
    listeners.set(port, isFour ? `TCP4:${four}:${port}` : `TCP6:[::1]:${port}`)
  }
  return listeners
}

export interface ForwardOptions {
  port: number
  /** Where the sandbox calls back. We never connect to a path that a command could swap for another. */
  socket: string
  /** Asks the sandbox for one connection to `socket`. */
  requestCall: () => void
}

/** Opens a port of the sandbox on the machine's loopback, and gives the way to close it. `null` if it is taken. */
export async function forwardPort({
  port,
  socket,
  requestCall,
}: ForwardOptions): Promise<(() => void) | null> {
  const waiting: Socket[] = []
  const closers: (() => void)[] = []
  const close = (): void => closers.forEach((closeOne) => closeOne())
  const onVisitor = (visitor: Socket): void => {
    waiting.push(visitor)
    requestCall()
  }
  const onCall = (call: Socket): void => {
    const visitor = waiting.shift()
    if (visitor && !visitor.destroyed) join(visitor, call)
    else call.destroy()
  }

  try {
    closers.push(await serve(createServer({ allowHalfOpen: true }, onCall), { path: socket }))
    for (const host of ['127.0.0.1', '::1']) {
      const server = createServer({ allowHalfOpen: true, noDelay: true }, onVisitor)
      await serve(server, { host, port }).then(
        (closeOne) => closers.push(closeOne),
        (error: unknown) => {
          // A machine may have no IPv6. But holding half of a taken port would divert `localhost` to us.
          if (host !== '::1' || errorCode(error) === 'EADDRINUSE') throw error
        },
      )
    }
    return close
  } catch {
    close()
    return null
  }
}
